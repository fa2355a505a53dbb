"""A simulated agent: it asks before each step, reports after it, and waits whenever it is stopped."""

import json
import logging
import time
from contextlib import closing
from dataclasses import dataclass
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException
from random import Random
from typing import Any, NoReturn
from urllib.parse import urlencode, urlsplit

from breaker.demo.cast import Part, Task
from breaker.demo.steps import Step

logger = logging.getLogger(__name__)

RELAPSE_SECONDS = 300
POLL_SECONDS = 25
NO_ANSWER = {HTTPStatus.UNAUTHORIZED, HTTPStatus.INTERNAL_SERVER_ERROR, HTTPStatus.SERVICE_UNAVAILABLE}


@dataclass(frozen=True)
class Link:
    url: str
    token: str

    def send(self, route: str, body: object = None) -> tuple[int, dict[str, Any]]:
        return self.request(f"/api/v1/{route}", body)

    def request(self, path: str, body: object = None) -> tuple[int, dict[str, Any]]:
        """While the server cannot answer, or the token is revoked, the agent does nothing."""
        method, content = ("GET", None) if body is None else ("POST", json.dumps(body).encode())
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
        while True:
            try:
                with closing(HTTPConnection(urlsplit(self.url).netloc, timeout=60)) as connection:
                    connection.request(method, path, content, headers)
                    response = connection.getresponse()
                    if response.status not in NO_ANSWER:
                        return response.status, json.load(response)
            except (OSError, HTTPException) as error:
                logger.debug("A simulated agent cannot reach the server: %s", error)
            time.sleep(1)


class Worker:
    def __init__(self, part: Part, link: Link) -> None:
        self.part, self.link = part, link
        self.dice = Random()

    def work(self) -> NoReturn:
        runs_away_at = time.monotonic() + self.part.calm_seconds
        while True:
            if self.part.runaway and time.monotonic() >= runs_away_at:
                self._run_away(self.part.runaway)
                runs_away_at = time.monotonic() + RELAPSE_SECONDS
            self._run(self.part.task, self._new_run())
            time.sleep(self.part.rest_seconds * self.dice.uniform(0.7, 1.3))

    def _new_run(self) -> str:
        return f"{self.part.runs}-{self.dice.randint(10_000, 99_999)}"

    def _run_away(self, task: Task) -> None:
        """Go on until stopped. Whoever resumes the agent has fixed it, so the run then ends in good order."""
        run = self._new_run()
        for _ in range(self.part.resumes_to_cure):
            for step in task(self.dice):
                if not self._take(step, run):
                    break
        self._run(self.part.task, run)

    def _run(self, task: Task, run: str) -> None:
        for step in task(self.dice):
            while not self._take(step, run):
                pass

    def _take(self, step: Step, run: str) -> bool:
        """False if a stop got in the way, which has since been lifted."""
        ask = {"agent": self.part.agent, "run": run, **step.ask}
        status, answer = self.link.send("permits", ask)
        while answer.get("reason") == "held":
            status, answer = self.link.send(f"permits?wait={POLL_SECONDS}", ask)
        if status == HTTPStatus.LOCKED:
            self._wait_until_allowed(ask)
            return False
        if status != HTTPStatus.OK:  # capped or denied: do without this step
            time.sleep(step.seconds)
            return True
        killed = self._is_killed_within(step.seconds * self.dice.uniform(0.7, 1.3), ask)
        self.link.send(
            "reports", {"id": answer["id"], **({"outcome": "cancelled"} if killed else step.report)}
        )
        return True

    def _is_killed_within(self, seconds: float, ask: dict[str, Any]) -> bool:
        """The work itself. A trip lets it finish; a kill does not."""
        deadline = time.monotonic() + seconds
        status = self._status(ask)
        while not any(stop["reason"] == "killed" for stop in status["stops"]):
            if (left := deadline - time.monotonic()) <= 0:
                return False
            status = self._status(ask, version=status["version"], wait=f"{left:.3f}")
        return True

    def _wait_until_allowed(self, ask: dict[str, Any]) -> None:
        status = self._status(ask)
        while not status["allowed"]:
            status = self._status(ask, version=status["version"], wait=POLL_SECONDS)

    def _status(self, ask: dict[str, Any], **options: object) -> dict[str, Any]:
        query = {field: ask[field] for field in ("agent", "run", "action", "target")}
        labels = {f"labels.{key}": value for key, value in ask.get("labels", {}).items()}
        return self.link.send(f"status?{urlencode(query | labels | options)}")[1]
