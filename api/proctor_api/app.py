"""Puts the API together."""

import anyio
from fastapi import FastAPI
from fastapi_offline import FastAPIOffline

from proctor.service.process import Service
from proctor.version import __version__
from proctor_api import benchmarks, fusion, grade, history, runs, status, table
from proctor_api.budget import CallBudget
from proctor_api.guard import STATIC_PATH, Guard
from proctor_api.pages import routes as pages
from proctor_api.pages import table as table_page
from proctor_api.request_ids import RepeatRequestId
from proctor_api.responses import answer_errors_as_problems
from proctor_api.run_names import KeepRunNamesEncoded
from proctor_api.watching import Watcher


def create_app(service: Service) -> FastAPI:
    app = FastAPIOffline(
        title="proctor",
        summary="Grades model-written code in a sandbox, and gives pass@k.",
        version=__version__,
        redoc_url=None,
        static_url=STATIC_PATH,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.service = service
    app.state.watcher = Watcher(service.admin)
    app.state.call_budget = CallBudget(service.settings.calls_in_memory_mb << 20)
    app.state.small_uploads = anyio.CapacityLimiter(4)
    app.state.large_uploads = anyio.CapacityLimiter(2)
    app.state.calls = anyio.CapacityLimiter(4)
    app.state.large_call_previews = anyio.CapacityLimiter(1)
    app.add_middleware(KeepRunNamesEncoded)
    app.add_middleware(Guard, admin=service.admin)
    app.add_middleware(RepeatRequestId)
    answer_errors_as_problems(app)
    app.include_router(runs.router)
    app.include_router(grade.router)
    app.include_router(fusion.router)
    app.include_router(benchmarks.router)
    app.include_router(status.router)
    app.include_router(history.router)
    app.include_router(table.router)
    app.include_router(table_page.router)
    app.include_router(pages.router)
    return app
