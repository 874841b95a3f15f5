from pathlib import Path
from typing import Annotated

import typer

from perimeter.cli.options import Address, AsJson, print_json

app = typer.Typer()


@app.command(rich_help_panel="Devices")
def devices(as_json: AsJson = False) -> None:
    """List the hardware profiles."""
    from perimeter.device.profile import load_profile, profile_names

    profiles = [load_profile(name) for name in profile_names()]
    if as_json:
        print_json([profile.model_dump(mode="json") for profile in profiles])
        return
    for profile in profiles:
        print(f"{profile.name:<17}{profile.address or '':<17}{profile.description}")


@app.command(rich_help_panel="Devices")
def check(
    device: Annotated[str, typer.Option(help="A name from `perimeter devices`, or the path of a profile.")],
    address: Address = None,
    eye: Annotated[str, typer.Option(help="OD or OS.")] = "OD",
    changes: Annotated[
        list[str] | None, typer.Option("--device-set", metavar="KEY=VALUE", help="Change the profile; repeatable.")
    ] = None,
    trace: Annotated[Path | None, typer.Option(help="Record the traffic in this file.")] = None,
    as_json: AsJson = False,
) -> None:
    """Try a device with one stimulus, and say what is wrong with the set-up."""
    from contextlib import nullcontext
    from dataclasses import asdict

    from perimeter.core.geometry import Eye
    from perimeter.core.settings import gather_settings
    from perimeter.device.check import check_device
    from perimeter.device.profile import load_profile
    from perimeter.device.trace import trace_file

    profile = load_profile(device, address=address, overrides=gather_settings(None, changes or []))
    findings = []
    with trace_file(trace) if trace else nullcontext() as recorder:
        for finding in check_device(profile, Eye.parse(eye), recorder):
            findings.append(finding)
            if not as_json:
                print(f"{finding.verdict:<9}{finding.text}", flush=True)
    if as_json:
        print_json([asdict(finding) for finding in findings])
    if any(finding.verdict == "problem" for finding in findings):
        raise typer.Exit(1)


@app.command(rich_help_panel="Devices")
def replay(trace: Annotated[Path, typer.Argument(help="A file recorded with --trace.")]) -> None:
    """Run the driver against a recorded wire trace, and fail where it departs from it."""
    from perimeter.device.replay import replay_trace

    print(f"All {replay_trace(trace)} calls matched the trace.")
