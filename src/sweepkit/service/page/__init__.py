"""What a browser sees: the live page, and each sweep's report and charts."""

import secrets
from pathlib import Path

import jinja2
from fastapi import APIRouter, HTTPException
from fastapi.responses import HTMLResponse, RedirectResponse

from sweepkit.analysis.report import render
from sweepkit.service.messages import shown_owner
from sweepkit.service.results import Found
from sweepkit.service.routes import Caller, Served
from sweepkit.tracking.links import mlflow_link, tensorboard_link

router = APIRouter(include_in_schema=False)

_TEMPLATE = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
).get_template("page.html")


@router.get("/")
def page(service: Served, caller: Caller) -> HTMLResponse:
    board, nonce = service.board, secrets.token_urlsafe()
    html = _TEMPLATE.render(
        queue=board.queue(),
        schedules=board.schedules(),
        pool=board.workers,
        trouble=service.trouble,
        caller=shown_owner(caller),
        nonce=nonce,
    )
    policy = f"default-src 'none'; connect-src 'self'; img-src data:; script-src 'nonce-{nonce}'; "
    policy += f"style-src 'nonce-{nonce}'; frame-ancestors 'none'"
    return HTMLResponse(html, headers={"Content-Security-Policy": policy, "Cache-Control": "no-store"})


@router.get("/sweeps/{sweep_id}/report")
def report(service: Served, sweep: Found) -> HTMLResponse:
    # The sandbox gives it an origin of its own, so that nothing in it can use the viewer's token.
    policy = {"Content-Security-Policy": "sandbox allow-scripts allow-downloads"}
    return HTMLResponse(render(sweep, service.ledger.trials(sweep.id)), headers=policy)


@router.get("/sweeps/{sweep_id}/mlflow")
def mlflow(service: Served, sweep: Found) -> RedirectResponse:
    return RedirectResponse(mlflow_link(_known(service.options.mlflow_url, "MLflow"), service.ledger, sweep))


@router.get("/sweeps/{sweep_id}/tensorboard")
def tensorboard(service: Served, sweep: Found) -> RedirectResponse:
    base, ledger = _known(service.options.tensorboard_url, "TensorBoard"), service.ledger
    return RedirectResponse(tensorboard_link(base, ledger.home, sweep, ledger.trials(sweep.id)))


def _known(url: str | None, title: str) -> str:
    if url is None:
        raise HTTPException(
            404,
            f"The service does not know where {title} is. Run `sweep ui` in its home, "
            f"and give `sweep serve` that address as --{title.lower()}-url.",
        )
    return url
