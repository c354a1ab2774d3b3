"""Short runs taken in turn. A shared machine changes speed by the second, so a ratio is worked out
within each round."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from statistics import median

from benchmarks.engine.subjects import Subject
from benchmarks.goals import Verdict


@dataclass(frozen=True)
class Rounds:
    subject: Subject
    rates: Mapping[str, Sequence[float]]

    @staticmethod
    def run(
        subject: Subject, contenders: Mapping[str, Callable[[], float]], count: int
    ) -> "Rounds":
        rates: dict[str, list[float]] = {name: [] for name in contenders}
        for turn in range(count):
            for name in list(contenders)[:: 1 if turn % 2 == 0 else -1]:
                rates[name].append(contenders[name]())
        return Rounds(subject, rates)

    def ratio(self, name: str, other: str) -> float:
        return median(a / b for a, b in zip(self.rates[name], self.rates[other], strict=True))

    def judge(self, name: str, rivals: Sequence[str], factor: float) -> Verdict:
        """Against whichever of `rivals` comes nearest."""
        ratio, rival = min((self.ratio(name, each), each) for each in rivals)
        goal = f"{name}: {factor}x {'the best of ' * (len(rivals) > 1)}{', '.join(rivals)}"
        return Verdict(self.subject.title, goal, f"{ratio:.2f}x {rival}", ratio >= factor)
