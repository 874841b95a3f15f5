from pathlib import Path
from typing import Annotated

import typer

from perimeter.cli.options import Assignments, SettingsFile

app = typer.Typer()


@app.command(rich_help_panel="Research")
def fit(
    model: Annotated[str, typer.Argument(help="priors, structure, joint, normals, retest, or a plug-in's model.")],
    out: Annotated[Path, typer.Option(help="The file to write the model to.")],
    fields: Annotated[list[Path] | None, typer.Option(help="A CSV of a clinic's fields; repeatable.")] = None,
    healthy: Annotated[list[Path] | None, typer.Option(help="A CSV of healthy eyes' fields; repeatable.")] = None,
    settings: SettingsFile = None,
    assignments: Assignments = None,
) -> None:
    """Fit priors, a predictor or normal values to your own eyes."""
    from perimeter.core.field_tables import read_fields
    from perimeter.core.fitting import FitRequest, Fitter
    from perimeter.core.plugins import load_plugin
    from perimeter.core.settings import gather_settings

    fitter: Fitter = load_plugin("fitters", model)
    request = FitRequest(
        out=out,
        fields=tuple(map(read_fields, fields or [])),
        healthy=tuple(map(read_fields, healthy or [])),
        settings=gather_settings(settings, assignments or []),
    )
    print(fitter(request))
