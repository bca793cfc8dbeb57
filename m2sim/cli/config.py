from m2sim.cli.options import new_app
from m2sim.settings.template import settings_template

app = new_app()


@app.command()
def config() -> None:
    """Print a settings file with every default explained."""
    print(settings_template(), end="")
