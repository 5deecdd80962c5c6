"""The routes that tell of the service itself."""

from collections.abc import Iterator

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from pydantic import BaseModel, Field

from proctor.errors import Unavailable
from proctor.service.admin import Admin
from proctor_api.guard import AnAdmin, TheCaller, TheService
from proctor_api.responses import problems

router = APIRouter(tags=["service"])


class Health(BaseModel):
    status: str = "ok"


class WorkerInfo(BaseModel):
    name: str
    slots: int
    languages: list[str] = Field(description="The environments that it grades.")
    sandbox: str
    memory_mb: int | None = Field(description="For all its sandboxes, if it has a limit.")
    builds: dict[str, str] = Field(description="A digest of each added environment's packages.")


class Variant(BaseModel):
    build: str
    workers: list[str]
    packages: list[str] = Field(description="Those that not all of the builds have.")


class WorkerList(BaseModel):
    workers: list[WorkerInfo]
    waiting_samples: int
    differences: dict[str, list[Variant]] = Field(
        description="Each environment that has several builds. New work goes only to the first."
    )


@router.get("/healthz")
async def health() -> Health:
    """The process is up."""
    return Health()


@router.get("/readyz", responses=problems(503))
def ready(service: TheService) -> Health:
    """A run sent now would be graded: the store and Redis answer, and a worker is alive."""
    try:
        alive = service.admin.live_workers()
    except Unavailable:
        # Its own words name the database's host, and this route needs no key.
        raise Unavailable("The store does not answer.") from None
    service.dispatcher.publisher.check()
    if not any(worker.slots for worker in alive):
        raise Unavailable("No worker is alive and able to grade. Start one with `proctor worker`.")
    return Health()


@router.get("/v1/workers", responses=problems(401, 403, 503))
def list_workers(_: TheCaller, service: TheService) -> WorkerList:
    """The live workers, and how many samples of all teams wait for them."""
    return WorkerList(
        workers=[
            WorkerInfo(
                name=one.name,
                slots=one.slots,
                languages=one.environments,
                sandbox=one.sandbox,
                memory_mb=one.memory_mb,
                builds={name: build.digest for name, build in one.builds.items()},
            )
            for one in service.admin.live_workers()
        ],
        waiting_samples=sum(team.samples for team in service.admin.backlog().values()),
        differences={
            name: [Variant(**one._asdict()) for one in variants]
            for name, variants in service.admin.differences().items()
        },
    )


@router.get("/metrics", response_class=Response, responses=problems(401, 403, 503))
def metrics(_: AnAdmin, service: TheService) -> Response:
    """For Prometheus. They come from the store, so every API process gives the same."""
    registry = CollectorRegistry()
    registry.register(_StoreCollector(service.admin))
    return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)


class _StoreCollector(Collector):
    def __init__(self, admin: Admin) -> None:
        self._admin = admin

    def collect(self) -> Iterator[Metric]:
        alive = self._admin.live_workers()
        yield GaugeMetricFamily("proctor_workers", "Live workers.", len(alive))
        slots = sum(worker.slots for worker in alive)
        yield GaugeMetricFamily("proctor_slots", "Slots that can grade.", slots)
        yield GaugeMetricFamily("proctor_slots_busy", "Slots at work.", self._admin.busy_slots())

        backlog = self._admin.backlog()
        families: tuple[GaugeMetricFamily | CounterMetricFamily, ...] = (
            GaugeMetricFamily("proctor_active_runs", "Runs that have not ended.", labels=["team"]),
            GaugeMetricFamily("proctor_backlog_samples", "Samples to grade.", labels=["team"]),
            GaugeMetricFamily(
                "proctor_longest_wait_seconds", "Age of the oldest unstarted run.", labels=["team"]
            ),
            CounterMetricFamily("proctor_samples_graded", "Samples graded.", labels=["team"]),
            CounterMetricFamily("proctor_faults", "Chunks that met our fault.", labels=["team"]),
        )
        for team in self._admin.all_teams():
            own = backlog.get(team.name)
            waiting = (own.runs, own.samples, own.longest_wait) if own else (0, 0, 0)
            for family, value in zip(families, (*waiting, team.graded, team.faults), strict=True):
                family.add_metric([team.name], value)
        yield from families
