from scripts.check_layers import violations


def test_only_includes_that_point_down_are_allowed(tmp_path):
    for name, used in {
        "src/weir/model/down.cc": "tensor",
        "src/weir/tensor/up.h": "model",
        "src/weir/tables/storage/sideways.cc": "backend",
        "backends/any/core.cc": "base",
    }.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f'#include "weir/{used}/header.h"\n')
    assert [fault.split(": ")[1] for fault in violations(tmp_path)] == [
        "tables may not use backend",
        "tensor may not use model",
        "a backend may use only weir/backend.h, not base",
    ]
