"""The web application: who may ask, and what.

Every request has the token. The page is `/?token=TOKEN`, and all that it loads lies under `/TOKEN/`. There is no
cookie, since a browser would send one to every other server on this machine too. Whatever is about a patient travels
in the body of a POST, and so is in no address.
"""

import secrets
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar, get_args

from flask import Flask, Response, abort, render_template, request
from pydantic import BaseModel, Field, ValidationError
from werkzeug.exceptions import HTTPException

from noterep.adr.decision import LONGEST_COMMENT, Decision, MissedCase, Outcome, Preventability, Seriousness
from noterep.adr.decisions import NO_SUCH_CASE, OVERTAKEN
from noterep.adr.drafting import RefusedError
from noterep.adr.knowledge import Knowledge
from noterep.adr.overlay import Row
from noterep.adr.review.desk import Desk, Published
from noterep.adr.review.queue import Query, queue
from noterep.adr.review.views import GoneError, case_view, note_text, patient_view, sightings_view
from noterep.adr.settings import LONGEST_NAME, plain_name
from noterep.core.errors import InputError, portable

Asked = TypeVar("Asked", bound=BaseModel)
Reply = tuple[Row | str, int]

_PAGE = Path(__file__).with_name("page")
_LOOPBACK = ["127.0.0.1", "localhost"]  # with any port, which a tunnel may change
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
}
_CHOICES = {"seriousness": Seriousness, "preventability": Preventability, "outcome": Outcome}


class _Nothing(BaseModel):
    pass


class _Case(BaseModel):
    case_id: str


class _Patient(BaseModel):
    patient_id: str


class _Pair(_Patient):
    drug: str
    event: str


class _Note(_Patient):
    version: int = Field(ge=-(2**63), lt=2**63)


def create_app(desk: Desk, token: str, knowledge: Callable[[], Knowledge]) -> Flask:
    """Makes the application. It asks for `knowledge`, which is slow to make, only when a case is added."""
    app = Flask(__name__, static_folder=_PAGE, static_url_path=f"/{token}")
    app.config["TRUSTED_HOSTS"] = _LOOPBACK

    @app.before_request
    def admit() -> None:
        given = request.args.get("token", "") if request.path == "/" else request.path.split("/")[1]
        own_origin = f"http://{request.host}"  # this raises for a host that is not trusted
        if not secrets.compare_digest(given.encode(), token.encode()) or request.origin not in (
            None,
            own_origin,
        ):
            abort(403)

    @app.after_request
    def protect(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response

    @app.get("/")
    def page() -> str:
        choices = {name: get_args(values) for name, values in _CHOICES.items()}
        return render_template(
            "review.html",
            token=token,
            modules=[file.name for file in _PAGE.glob("*.js")],
            choices=choices,
            longest_name=LONGEST_NAME,
            longest_comment=LONGEST_COMMENT,
        )

    def serve(name: str, model: type[Asked], work: Callable[[Published, Asked], Row]) -> None:
        def view() -> Row:
            asked = model.model_validate_json(request.get_data())
            return desk.answer(lambda now: work(now, asked) | {"run": now.book.warehouse.state.run})

        app.post(f"/{token}/api/{name}", endpoint=name)(view)

    serve("pulse", _Nothing, lambda *_: {})
    serve("queue", Query, queue)
    serve("case", _Case, lambda now, asked: case_view(now, asked.case_id))
    serve("sightings", _Pair, lambda now, asked: sightings_view(now, **asked.model_dump()))
    serve("patient", _Patient, lambda now, asked: patient_view(now, asked.patient_id))
    serve("note", _Note, lambda now, asked: note_text(now, asked.patient_id, asked.version))
    serve("decide", Decision, lambda now, decision: _decide(now, decision, knowledge))
    app.register_error_handler(Exception, _failure)
    return app


def _decide(published: Published, decision: Decision, knowledge: Callable[[], Knowledge]) -> Row:
    if decision.missed:
        decision.missed = _looked_up(decision.missed, knowledge())
    ((case_id, refusal),) = published.book.record([decision])
    if refusal == OVERTAKEN:
        return {"overtaken": True}
    if refusal:
        raise (GoneError if refusal == NO_SUCH_CASE else RefusedError)(refusal)
    return {"case_id": case_id}


def _looked_up(missed: MissedCase, knowledge: Knowledge) -> MissedCase:
    """Gives an added case the names, the class and the answer to question 1 that it would have if it were found."""
    drug, event = (knowledge.name_of(name) or name for name in map(plain_name, (missed.drug, missed.event)))
    known = {"drug_class": knowledge.drug_class(drug), "known_by": knowledge.known_by(drug, event)}
    return missed.model_copy(update={"drug": drug, "event": event, **known})


def _failure(error: Exception) -> Reply:
    """Answers for any error, so that Flask never logs one: its message may quote a note."""
    if isinstance(error, HTTPException):
        return "Open the address that `noterep adr review` printed.", error.code or 400
    if isinstance(error, ValidationError):
        return {"error": "The server cannot use what was entered."}, 400
    if isinstance(error, GoneError | RefusedError):
        return {"error": str(error)}, 410 if isinstance(error, GoneError) else 400
    safe = portable(error)
    print(f"noterep: {safe}", file=sys.stderr, flush=True)
    said = str(safe) if isinstance(safe, InputError) else "The server failed. Its terminal has the details."
    return {"error": said}, 500
