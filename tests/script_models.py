"""A repository of Python models and sequences, which Triton itself can serve too."""

import sys
import textwrap

import numpy as np

from tests.repositories import add_model, ensemble, tensor

ENVIRONMENT = {"WEIR_PYTHON": sys.executable}
PREAMBLE = """import asyncio, json, os, signal, sys, threading, time
import numpy as np
import triton_python_backend_utils as pb

def get(request, name="x"):
    return pb.get_input_tensor_by_name(request, name).as_numpy()

def answer(**arrays):
    return pb.InferenceResponse([pb.Tensor(name, array) for name, array in arrays.items()])

def call(model, x):
    inputs = [pb.Tensor("x", x)]
    return pb.InferenceRequest(model_name=model, inputs=inputs, requested_output_names=["y"])

class TritonPythonModel:
"""
X_TO_Y = tensor("input", "x", [-1]) + tensor("output", "y", [-1])
DECOUPLED = "model_transaction_policy { decoupled: true }\n"


def add_script(root, name, body, config=X_TO_Y, version=1):
    """`body` is that of the class."""
    config = None if config is None else f'backend: "python"\n{config}'
    file = add_model(root, name, config, version=version) / "model.py"
    file.write_text(PREAMBLE + textwrap.indent(textwrap.dedent(body), "    "))
    return file


def each_request(*lines):
    """A class whose `execute` runs these lines for each `request`, whose input is `x`."""
    steps = "".join(f"\n    {line}" for line in lines)
    execute = "def execute(self, requests): return [self.one(each, get(each)) for each in requests]"
    return f"{execute}\ndef one(self, request, x):{steps}\n"


DOUBLE = each_request("return answer(y=2 * x)")
STRINGS = each_request(
    "loud = np.array([each.decode(errors='replace').upper() for each in x], object)",
    "return answer(y=loud, size=np.array([len(each) for each in x], np.int32))",
)
DESCRIBE = """
    def initialize(self, args):
        self.config = json.loads(args.pop("model_config"))
        self.args = {key: value for key, value in args.items() if key != "model_repository"}
        self.args["folder"] = os.path.basename(args["model_repository"].rstrip("/"))

    def execute(self, requests):
        (request,) = requests
        output = pb.get_output_config_by_name(self.config, "y")
        keys = "name backend max_batch_size input output parameters default_model_filename".split()
        inputs = sorted(request.inputs(), key=lambda each: each.name())
        told = {
            "args": self.args,
            "config": {key: self.config[key] for key in keys},
            "type": np.dtype(pb.triton_string_to_numpy(output["data_type"])).name,
            "id": request.request_id(),
            "parameters": json.loads(request.parameters()),
            "outputs": sorted(request.requested_output_names()),
            "inputs": [[it.name(), list(it.shape()), it.as_numpy().dtype.name] for it in inputs],
        }
        tensors = [pb.Tensor("y", np.array([json.dumps(told, sort_keys=True)], object))]
        return [pb.InferenceResponse(tensors)]
"""
DESCRIBE_CONFIG = (
    tensor("input", "x", [4], "reshape { shape: [2, 2] }")
    + tensor("input", "extra", [1], "optional: true", "INT8")
    + tensor("output", "y", [1], datatype="STRING")
    + 'parameters { key: "colour" value { string_value: "green" } }'
)
COMPLETED = """
    @staticmethod
    def auto_complete_config(config):
        config.add_input({"name": "x", "data_type": "TYPE_FP32", "dims": [2]})
        config.add_output({"name": "y", "data_type": "TYPE_FP32", "dims": [2]})
        config.set_max_batch_size(4)
        config.set_dynamic_batching()
        return config

    def execute(self, requests):
        inputs = [pb.get_input_tensor_by_name(each, "x") for each in requests]
        outputs = [pb.Tensor.from_dlpack("y", each.to_dlpack()) for each in inputs]
        return [pb.InferenceResponse([each]) for each in outputs]
"""
FAILING = each_request(
    "error = pb.TritonError('not this one', pb.TritonError.INVALID_ARG)",
    "if x[0] == 1: return pb.InferenceResponse(error=error)",
    "if x[0] == 2: return pb.InferenceResponse(error=pb.TritonError('nor this'))",
    "if x[0] == 3: raise ValueError('three is a crowd')",
    "if x[0] == 4: raise pb.TritonModelException('four is worse')",
    "return answer(y=x)",
)
CALLER = each_request(
    "reply = call(json.loads(request.parameters()).get('callee', 'double').encode(), x).exec()",
    "if reply.has_error(): raise pb.TritonModelException(reply.error().message())",
    "return answer(y=pb.get_output_tensor_by_name(reply, 'y').as_numpy() + 1)",
)
GATHERER = """
    async def execute(self, requests):
        calls = [call(name, get(requests[0])) for name in ("double", "caller", "twice")]
        replies = await asyncio.gather(*(each.async_exec() for each in calls))
        return [answer(y=np.concatenate([each.output_tensors()[0].as_numpy() for each in replies]))]
"""
REPEAT = """
    def execute(self, requests):
        for request in requests:
            sender = request.get_response_sender()
            threading.Thread(target=self.repeat, args=(sender, get(request))).start()

    def repeat(self, sender, x):
        for value in x:
            sender.send(answer(y=np.array([value])))
        sender.send(flags=pb.TRITONSERVER_RESPONSE_COMPLETE_FINAL)
"""
COLLECTOR = each_request(
    "parts = [each.output_tensors() for each in call('repeat', x).exec(decoupled=True)]",
    "return answer(y=np.concatenate([each[0].as_numpy() for each in parts if each])[::-1])",
)

CONTROLS = """control_input [
    { name: "START" control { kind: CONTROL_SEQUENCE_START fp32_false_true: [0, 1] } },
    { name: "END" control { kind: CONTROL_SEQUENCE_END int32_false_true: [5, 7] } },
    { name: "READY" control { kind: CONTROL_SEQUENCE_READY bool_false_true: [false, true] } },
    { name: "ID" control { kind: CONTROL_SEQUENCE_CORRID data_type: TYPE_UINT64 } } ]"""
STEP = "max_batch_size: 2\n" + tensor("input", "x", [1]) + tensor("output", "y", [-1])
OLDEST = "oldest { max_candidate_sequences: 8 }"
LONG_IDLE = "max_sequence_idle_microseconds: 600000000"


def totals(key):
    """Keeps a total under `key`, and answers with that and what it was told of the step."""
    return f"""
        totals = {{}}

        def execute(self, requests):
            return [self.step(row, request) for row, request in enumerate(requests)]

        def step(self, row, request):
            controls = [get(request, name) for name in ("START", "END", "READY", "ID")]
            start, end, ready, number = (each.item() for each in controls)
            if not ready:
                return answer(y=np.zeros((1, 1), np.float32))
            self.totals[{key}] = get(request).item() + (0 if start else self.totals[{key}])
            told = [start, end, number, request.correlation_id(), request.flags(), controls[3].ndim]
            return answer(y=np.float32([[self.totals[{key}], *told]]))
    """


STATE = """state { input_name: "before" output_name: "after" data_type: TYPE_FP32 dims: -1
    initial_state { data_type: TYPE_FP32 dims: 1 data_file: "first" name: "first" } }"""
HISTORY = each_request(
    "if x.item() < 0: return pb.InferenceResponse(error=pb.TritonError('negative'))",
    "seen = np.concatenate([get(request, 'before'), x], 1)",
    "return answer(y=seen, after=seen)",
)


def add_history(root, name="history"):
    add_script(
        root,
        name,
        HISTORY,
        f"{STEP}sequence_batching {{ {LONG_IDLE} {OLDEST} {STATE} }}",
    )
    (root / name / "initial_state").mkdir()
    np.float32([7]).tofile(root / name / "initial_state/first")


def make_repository(root):
    add_script(root, "double", DOUBLE)
    text = tensor("input", "x", [-1], datatype="STRING") + tensor(
        "output", "y", [-1], datatype="STRING"
    )
    add_script(root, "strings", STRINGS, text + tensor("output", "size", [-1], datatype="INT32"))
    add_script(root, "describe", DESCRIBE, DESCRIBE_CONFIG)
    add_script(root, "completed", COMPLETED, None)
    for name, body in {
        "failing": FAILING,
        "caller": CALLER,
        "gatherer": GATHERER,
        "collector": COLLECTOR,
    }.items():
        add_script(root, name, body)
    add_script(root, "repeat", REPEAT, X_TO_Y + DECOUPLED)
    steps = ("double", -1, {"x": "x"}, {"y": "half"}), ("double", -1, {"x": "half"}, {"y": "y"})
    add_model(root, "twice", ensemble(X_TO_Y, *steps, max_batch=0))
    add_script(
        root,
        "direct",
        totals("row"),
        f"{STEP}sequence_batching {{ {LONG_IDLE} direct {{}} {CONTROLS} }}",
    )
    oldest = f"{LONG_IDLE} {OLDEST} {CONTROLS}"
    add_script(root, "oldest", totals("number"), f"{STEP}sequence_batching {{ {oldest} }}")
    add_history(root)
    ends = tensor("input", "x", [1]) + tensor("output", "y", [-1])
    add_model(root, "stream", ensemble(ends, ("oldest", -1, {"x": "x"}, {"y": "y"}), max_batch=2))
    return root
