import json
import math
import re
from contextlib import AbstractContextManager, nullcontext
from functools import reduce
from pathlib import Path
from typing import Annotated, NamedTuple

import typer

from m2sim.cli import lab_output, options
from m2sim.errors import UserError
from m2sim.formats.world import load_world_with
from m2sim.lab.behaviour import BehaviourFile
from m2sim.lab.guard_host import GuardHost
from m2sim.lab.host import Experiment, Host
from m2sim.lab.m2_host import M2Host
from m2sim.lab.plans import Plan, plan_trials
from m2sim.lab.plot import plot_report, plot_sweep
from m2sim.lab.profiles import PROFILES, choose_profiles
from m2sim.lab.study import Report, run_study
from m2sim.lab.workers import Workers, dask_cluster, in_this_process, process_pool
from m2sim.maptools.png import check_replaceable
from m2sim.settings.loading import SettingsError, load_settings
from m2sim.settings.model import Settings

app = options.new_app()

MAX_SWEEP_VALUES = 32
_SWEEP_VALUE = re.compile(r"(?:\[[^]]*]|{[^}]*}|[^,])+")  # a list or a table keeps its commas


class _Study(NamedTuple):
    experiment: Experiment
    plans: list[Plan]
    flags: list[str]  # that give this experiment again


@app.command()
def lab(
    seed: Annotated[int, typer.Option(help="One seed gives one run.")] = 1,
    hours: Annotated[
        float, typer.Option(min=0, max=100_000, help="Honest player-hours, over all profiles.")
    ] = 2,
    profile: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help=f"Only these, of your own and {', '.join(PROFILES)}."),
    ] = None,
    behaviour: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FILE[:CLASS]",
            help="Add your own cheats or honest clients, derived from m2sim.lab.Behaviour.",
        ),
    ] = None,
    sweep: Annotated[
        str | None,
        typer.Option(metavar="KEY=A,B,C", help="Run the same seeds under each value of a setting."),
    ] = None,
    trial: Annotated[
        int | None,
        typer.Option(min=0, metavar="N", help="Run only this trial, and explain its problems."),
    ] = None,
    players: Annotated[
        int | None,
        typer.Option(min=1, max=1000, metavar="N", help="Honest players in each trial: 8 to 32."),
    ] = None,
    jobs: Annotated[int, typer.Option(min=1, max=256, help="Processes to use.")] = 1,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster instead.")
    ] = None,
    plot: Annotated[Path | None, typer.Option(metavar="FILE", help="Draw a PNG too.")] = None,
    guard: Annotated[
        bool, typer.Option("--guard", help="Try the guard, before a stand-in for another server.")
    ] = False,
    world: options.WorldOption = None,
    config: options.ConfigOption = None,
    overrides: options.SetOption = None,
    as_json: options.JsonOption = False,
) -> None:
    """Simulate honest players and cheats on bad networks, under your world and settings.

    It exits with 1 if an invariant broke or, outside a sweep, an honest player was accused.
    """
    if math.isnan(hours):
        raise UserError("--hours must be a number.")
    if sweep is not None and trial is not None:
        raise UserError("--trial explains one run: give it one value with --set, not --sweep.")
    if plot and not plot.parent.is_dir():  # or it would be found out after hours of work
        raise UserError(f"--plot {plot}: there is no folder {plot.parent}.")
    if plot:
        check_replaceable(plot)
    if guard and world:
        raise UserError("--guard takes no --world: the guard judges only time, and has no maps.")
    host = GuardHost if guard else M2Host
    base = options.settings_from(config, overrides, world=world)
    files = [BehaviourFile.read(text) for text in dict.fromkeys(behaviour or ())]
    given = {"--world": [world], "--config": [config], "--set": overrides, "--behaviour": behaviour}
    flags = ["--guard"] * guard
    flags += [word for flag in given for it in given[flag] or () if it for word in (flag, str(it))]

    def prepare(settings: Settings, *more_flags: str) -> _Study:
        profiles = choose_profiles(profile or (), settings)
        plans = plan_trials(profiles, hours, seed, players, trial, host.modes)
        folder = options.world_folder(settings)
        definition = None if guard else load_world_with(folder, settings.world).definition
        experiment = Experiment(host, definition, settings, files)
        experiment.behaviours()  # a mistake in them shows now, and not on a worker
        return _Study(experiment, plans, [*flags, *more_flags])

    if sweep is None:
        key, studies = "", {"": prepare(base)}
    else:
        key, variants = _sweep_settings(sweep, base, host)
        studies = {value: prepare(it, "--set", f"{key}={value}") for value, it in variants.items()}
    trial_count = sum(len(study.plans) for study in studies.values())
    with _workers(jobs, scheduler) as workers, lab_output.progress(trial_count) as advance:
        reports = {
            value: run_study(study.experiment, study.plans, workers, advance)
            for value, study in studies.items()
        }
    if sweep is None:
        _show(reports[""], flags, plot, as_json=as_json, explain=trial is not None)
    else:
        _show_sweep(key, studies, reports, plot, as_json=as_json)


def _workers(jobs: int, scheduler: str | None) -> AbstractContextManager[Workers]:
    if scheduler is None:
        return process_pool(jobs) if jobs > 1 else nullcontext(in_this_process)
    if jobs > 1:
        raise UserError("give --jobs or --scheduler, not both. A cluster uses all its workers.")
    return dask_cluster(scheduler)


def _sweep_settings(
    sweep: str, base: Settings, host: type[Host]
) -> tuple[str, dict[str, Settings]]:
    key, _, listed = (part.strip() for part in sweep.partition("="))
    values = [value for found in _SWEEP_VALUE.findall(listed) if (value := found.strip())]
    if not 0 < len(values) <= MAX_SWEEP_VALUES:
        raise UserError(
            f"--sweep {sweep}: write it as KEY=A,B,C with up to {MAX_SWEEP_VALUES} values, "
            "like anticheat.max_lead_ms=1000,2000,4000."
        )
    try:
        variants = {it: load_settings(None, [f"{key}={it}"], {}, base) for it in values}
    except SettingsError as error:
        raise UserError(str(error).replace("--set", "--sweep", 1)) from None
    if key in ("guard.mode", "guard.attack_mode"):
        raise UserError(f"--sweep: `m2sim lab --guard` tries every {key} without it.")
    if {key, key.partition(".")[0]} & {*host.ignored_settings}:
        raise UserError(f"--sweep: {key} has no effect in the lab, at this host.")
    return key, variants


def _show(
    report: Report, flags: list[str], plot: Path | None, *, as_json: bool, explain: bool
) -> None:
    if as_json:
        kicks = [lab_output.evidence_json(it.accusation) for it in report.problems if it.accusation]
        evidence = {"kicks": kicks} if explain else {}
        print(json.dumps(lab_output.report_json(report, flags) | evidence))
    else:
        lab_output.print_report(report)
    if not explain:
        lab_output.print_problems(report.problems, flags)
    elif not as_json:
        lab_output.print_explanations(report.problems)
    if plot:
        plot_report(report, plot)
    if report.problems:
        raise typer.Exit(1)


def _show_sweep(
    key: str,
    studies: dict[str, _Study],
    reports: dict[str, Report],
    plot: Path | None,
    *,
    as_json: bool,
) -> None:
    if as_json:
        rows = [
            {"value": _value_of(key, study.experiment.settings)}
            | lab_output.report_json(reports[value], study.flags)
            for value, study in studies.items()
        ]
        print(json.dumps({"key": key, "sweep": rows}))
    else:
        lab_output.print_sweep(key, reports)
    for value, report in reports.items():
        lab_output.print_problems(report.problems[:1], studies[value].flags)
    if plot:
        plot_sweep(key, reports, plot)
    if any(report.broken_invariants for report in reports.values()):
        raise typer.Exit(1)


def _value_of(key: str, settings: Settings) -> object:
    return reduce(lambda table, name: table[name], key.split("."), settings.model_dump(mode="json"))
