import pytest

from proctor.environments.backends import backend_named
from proctor.environments.builtin import ENVIRONMENTS
from proctor.languages import LANGUAGES
from proctor.model import SandboxChoice
from proctor.sandbox.docker import engine, images
from proctor.sandbox.pool import Pool
from tests.conftest import need_docker, one_build_at_a_time

# Swift's image takes gigabytes, so it is left to `make test-all`.
IN_CI = [language for language in LANGUAGES if language != "swift"]


def each(languages):
    """Plain `make test` builds no image but Python's."""
    marks = {**dict.fromkeys(IN_CI, pytest.mark.thorough), "python": ()}
    return [pytest.param(one, marks=marks.get(one, pytest.mark.slow)) for one in languages]


def need_image(language):
    need_docker()
    api, name = engine.connect(), images.name_of(language, None)
    with one_build_at_a_time(language):
        if not images.find(api, name):
            images.build(api, language, name)


def pool_for(language, settings):
    pool = Pool(settings)
    pool.serve(language, ENVIRONMENTS[language], backend_named(SandboxChoice.DOCKER, settings))
    return pool


@pytest.fixture(params=each(LANGUAGES))
def language(request):
    need_image(request.param)
    return request.param
