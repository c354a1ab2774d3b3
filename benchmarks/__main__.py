"""Measures what the options select, and prints each table as soon as it is complete."""

import logging
import signal
import sys
from functools import partial

from benchmarks import (
    compare,
    console,
    cores,
    generator,
    goals,
    images,
    isolation,
    measure,
    memory,
    overload,
    probe,
    report,
    scripts,
    servers,
    startup,
    tables,
    tuning,
)
from benchmarks.comparison import Contender, Runs, interleave
from benchmarks.engine import measure as engine
from benchmarks.errors import BenchmarkError
from benchmarks.load import Load
from benchmarks.options import (
    CONSOLE,
    ENGINE,
    GENERATOR,
    IMAGES,
    ISOLATION,
    MEMORY,
    OVERLOAD,
    PROBE,
    SCRIPTS,
    STARTUP,
    TABLES,
    Options,
    parse,
)
from benchmarks.process import Server
from benchmarks.record import Record
from benchmarks.workloads import WORKLOADS, Sentences, Texts, Workload


def main() -> int:
    options = parse()
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%H:%M:%S")
    logging.getLogger("benchmarks").setLevel(logging.INFO)
    # Servers have process groups of their own, so these must unwind the stack to stop them.
    for stop in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda number, _frame: sys.exit(128 + number))
    cores.move_to_load_core()
    facts = report.facts(options.repeats, options.duration)
    print(report.setting(facts), flush=True)
    record = Record(facts)
    try:
        verdicts = _run(options, record)
        if verdicts:
            print(report.goals(verdicts))
        print(f"The result is in {record.save(verdicts, options.weir, options.results)}")
    except BenchmarkError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    return 0 if all(verdict.met for verdict in verdicts) else 1


def _run(options: Options, record: Record) -> list[goals.Verdict]:
    load = Load(options.weir)
    results: dict[Workload, Runs] = {}
    for workload in WORKLOADS:
        if workload.name in options.workloads and (contenders := _contenders(workload, options)):
            results[workload] = interleave(workload, contenders, options.repeats)
            notes = {peer: str(tuning.best(peer, workload)) for peer in options.peers(workload)}
            print(report.speed(workload, results[workload], notes), flush=True)
            record.add_speed(workload, results[workload])
    verdicts = list(goals.judge_speed(results))

    if options.measures(ENGINE):
        verdicts += engine.measure(options.weir, options.repeats)
    if options.measures(IMAGES):
        verdicts += images.measure(options.weir, options.repeats)
    if options.measures(SCRIPTS):
        verdicts += scripts.measure(options.weir, options.repeats, options.duration)
    if options.measures(MEMORY):
        weir = servers.weir(options.weir)
        figures = memory.measure(load, weir, options.bare, options.repeats, options.duration)
        print(report.memory(figures), flush=True)
        record.add_memory(figures)
        verdicts += goals.judge_memory(figures)
    if options.measures(STARTUP):
        times = startup.measure(servers.weir_for_text(options.weir), options.bare, options.repeats)
        print(report.startup(times), flush=True)
        record.add_startup(times)
        verdicts.append(goals.judge_startup(times))
    if options.measures(ISOLATION):
        verdicts += isolation.measure(options.weir, options.repeats, options.duration)
    if options.measures(OVERLOAD):
        verdicts += overload.measure(load, options.repeats, options.duration)
    if options.measures(PROBE):
        verdicts += probe.measure(options.weir)
        verdicts += compare.measure(options.weir)
    if options.measures(TABLES):
        verdicts += tables.measure(options.weir)
    if options.measures(GENERATOR):
        verdicts += generator.measure(load, options.repeats, options.duration)
    if options.measures(CONSOLE):
        verdicts += console.measure(options.weir)
    return verdicts


def _contenders(workload: Workload, options: Options) -> dict[str, Contender]:
    contenders: dict[str, Contender] = {
        name: partial(measure.of_server, Load(options.weir), server, workload, options.duration)
        for name, server in _servers(workload, options).items()
    }
    if isinstance(workload, Sentences) and not options.tune:
        for name in measure.BASELINES:
            if name in options.servers:
                contenders[name] = partial(measure.in_process, name, workload, options.duration)
    return contenders


def _servers(workload: Workload, options: Options) -> dict[str, Server]:
    peers = options.peers(workload)
    if options.tune:
        return {
            f"{peer} ({settings})": servers.peer(peer, settings)
            for peer in peers
            for settings in tuning.candidates(peer, workload)
        }
    weir = servers.weir_for_text if isinstance(workload, Texts) else servers.weir
    ours = {servers.WEIR: weir(options.weir)} if options.runs_weir else {}
    return ours | {peer: servers.peer(peer, tuning.best(peer, workload)) for peer in peers}


if __name__ == "__main__":
    sys.exit(main())
