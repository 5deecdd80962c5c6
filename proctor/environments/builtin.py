"""The environments that proctor brings. Each language has one, of the same name."""

from proctor.environments.recipes import RECIPES
from proctor.languages import COMMAND_LANGUAGES
from proctor.model import DEFAULT_LANGUAGE
from proctor.model.images import REPOSITORIES
from proctor.sandbox.environment import Environment

# The one that every back end provides, with no image to build first.
PYTHON = Environment(DEFAULT_LANGUAGE)

ENVIRONMENTS = {PYTHON.name: PYTHON} | {
    name: Environment(name, known_pass=language.known_pass())
    for name, language in COMMAND_LANGUAGES.items()
}


def needs_an_image(environment: str) -> bool:
    return environment in ENVIRONMENTS and ENVIRONMENTS[environment].runs_commands


def command_that_provides(environment: str) -> str:
    if environment == REPOSITORIES:
        return "export PROCTOR_ALLOWED_IMAGES=PREFIX"
    if environment in ENVIRONMENTS:
        return f"proctor images build {environment}"
    requirements = "" if environment in RECIPES else " REQUIREMENTS.txt"
    return f"proctor environments add {environment}{requirements}"
