"""The explorer's routes. Only its own page, on this machine, may call them."""

import os
from importlib import resources
from typing import Any

import flask
from werkzeug.exceptions import HTTPException

from vut_pipelines.explorer.bench import Bench
from vut_tf.errors import InputError
from vut_tf.screens import MAX_HIERARCHY_BYTES, MAX_PICTURE_BYTES

_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def make_app(bench: Bench) -> flask.Flask:
    app = flask.Flask(__name__, static_url_path="")
    app.config["MAX_CONTENT_LENGTH"] = MAX_PICTURE_BYTES + MAX_HIERARCHY_BYTES + 2**16
    app.config["TRUSTED_HOSTS"] = ["127.0.0.1", "localhost"]  # another name may be a rebound one

    @app.before_request
    def refuse_other_sites() -> None:
        headers, own = flask.request.headers, flask.request.host_url.rstrip("/")
        is_ours = headers.get("Sec-Fetch-Site", "none") in ("none", "same-origin")
        is_link = flask.request.path == "/" and flask.request.method == "GET"
        if not (is_link or (is_ours and headers.get("Origin", own) == own)):
            flask.abort(403, "only the explorer's own page may ask this")

    @app.after_request
    def guard(response: flask.Response) -> flask.Response:
        response.headers.update(_HEADERS)
        return response

    @app.errorhandler(InputError)
    def refused(error: InputError) -> Any:
        return {"error": str(error)}, 400

    @app.errorhandler(HTTPException)
    def failed(error: HTTPException) -> Any:
        return {"error": error.description}, error.code

    @app.get("/")
    def page() -> Any:
        return app.send_static_file("index.html")

    @app.get("/theme.css")
    def theme() -> Any:
        style = resources.files("vut_pipelines.pages").joinpath("theme.css").read_bytes()
        return flask.Response(style, mimetype="text/css")

    @app.get("/screens")
    def screens() -> Any:
        return {"screens": sorted(bench.names().items()), "saves": bool(bench.folder)}

    @app.post("/screens")
    def add() -> Any:
        picture, dump = flask.request.files["picture"], flask.request.files.get("dump")
        name = os.path.splitext(picture.filename or "screen")[0]
        return {"number": bench.add(name, picture.read(), dump.read() if dump else None)}

    @app.get("/screens/<int:number>")
    def view(number: int) -> Any:
        return bench.view(number)

    @app.get("/screens/<int:number>/picture")
    def picture(number: int) -> Any:
        image = bench.screen(number).image
        return flask.Response(image, mimetype="image/png" if image[1:4] == b"PNG" else "image/jpeg")

    @app.post("/screens/<int:number>/ground")
    def ground(number: int) -> Any:
        return bench.ground(number, _body().get("command"))

    @app.post("/screens/<int:number>/describe")
    def describe(number: int) -> Any:
        return bench.describe(number, _body().get("target"))

    @app.post("/screens/<int:number>/labels")
    def correct(number: int) -> Any:
        return {"screen": bench.correct(number, _body())}

    return app


def _body() -> dict[str, Any]:
    if not isinstance(body := flask.request.get_json(), dict):
        raise InputError("the body is not a JSON object")
    return body
