"""The plugin's routes. A request names a run, never a path."""

import json
import warnings
from pathlib import Path
from typing import Any

from tensorboard.plugins import base_plugin
from werkzeug import wrappers

from flopsight._analyze import analyze
from flopsight._errors import Error, FlopsightWarning, UsageError
from flopsight._tensorboard.logdir import list_runs, parse_logdirs

# The report is one file with inline scripts. The sandbox keeps it from TensorBoard's origin and from the network.
_REPORT_POLICY = (
    "sandbox allow-scripts allow-downloads; default-src 'none'; script-src 'unsafe-inline'; "
    "style-src 'unsafe-inline'; img-src data: blob:"
)


def _respond(body: str, kind: str, status: int = 200, policy: str = "default-src 'none'") -> Any:
    headers = {"X-Content-Type-Options": "nosniff", "Content-Security-Policy": policy, "Cache-Control": "no-cache"}
    return wrappers.Response(body, status, headers, content_type=f"{kind}; charset=utf-8")


class Plugin(base_plugin.TBPlugin):
    plugin_name = "flopsight"

    def __init__(self, context: Any) -> None:
        self._logdirs = parse_logdirs(context.logdir or "", getattr(context.flags, "logdir_spec", ""))
        self._active = False
        # The report shows its own warnings.
        warnings.filterwarnings("ignore", category=FlopsightWarning, module=r"werkzeug\.")

    def is_active(self) -> bool:
        try:
            self._active = self._active or any(next(logdir.runs(), None) for logdir in self._logdirs)
        except (Error, OSError):  # It must not break the other dashboards. Its own page shows the error.
            return False
        return self._active

    def frontend_metadata(self) -> Any:
        return base_plugin.FrontendMetadata(es_module_path="/index.js", tab_name="flopsight", disable_reload=True)

    def get_plugin_apps(self) -> dict[str, Any]:
        return {"/index.js": self._script, "/runs": self._runs, "/report": self._report}

    @wrappers.Request.application
    def _script(self, request: Any) -> Any:
        return _respond(Path(__file__).with_name("index.js").read_text("utf-8"), "text/javascript")

    @wrappers.Request.application
    def _runs(self, request: Any) -> Any:
        try:
            runs = [{"name": name, "hosts": len(files)} for name, files in list_runs(self._logdirs).items()]
        except (Error, OSError) as error:
            return _respond(str(error), "text/plain", 500)
        return _respond(json.dumps(runs), "application/json")

    @wrappers.Request.application
    def _report(self, request: Any) -> Any:
        try:
            files = list_runs(self._logdirs).get(request.args.get("run", ""))
            if files is None:
                return _respond("There is no such run in the logdir.", "text/plain", 404)
            result = analyze(files, peak_flops=request.args.get("peak") or None, progress=False)
            return _respond(result.html(), "text/html", policy=_REPORT_POLICY)
        except (Error, OSError) as error:
            status = 400 if isinstance(error, UsageError) else 422
            return _respond(f"This run cannot be shown: {error}", "text/plain", status)
