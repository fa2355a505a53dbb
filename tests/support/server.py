import shutil
import subprocess
import uuid
from http.client import HTTPException

from tests.support import http
from tests.support.fleet import Fleet, Operator, policy
from tests.support.processes import BIN, Process, clean_environment, free_port, is_listening
from tests.support.waiting import eventually


class Server:
    """One installation of Breaker: its data folder, its command line and, once started, `breaker serve`.

    Keyword arguments are environment variables, such as BREAKER_DATABASE_URL.
    """

    def __init__(self, folder, *, workers=1, program=BIN / "breaker", **variables):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.workers, self.program = folder, workers, program
        self.home = folder / "home"
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.env = clean_environment() | {"BREAKER_HOME": str(self.home)} | variables
        self.process = None
        self._people = {}

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.crash()

    def start(self, *options):
        self.process = self.spawn("serve", "--port", self.port, "--workers", self.workers, *options)
        self.process.wait_until(self.is_healthy)
        return self

    def crash(self):
        """SIGKILL the server and its workers."""
        self.process.kill()
        eventually(lambda: not is_listening(self.port))

    def restart(self):
        self.crash()
        self.start()

    def twin(self, **options):
        """Another server, not yet started, on the same database with the same keys and people."""
        twin = Server(self.folder / f"twin-{uuid.uuid4().hex[:6]}", **options)
        twin.env, twin.home, twin._people = self.env, self.home, self._people
        if self.process and "BREAKER_DATABASE_URL" in self.env:  # as if on another machine
            twin.home = shutil.copytree(
                self.home, twin.folder / "home", ignore=shutil.ignore_patterns("*.url")
            )
            twin.env = self.env | {"BREAKER_HOME": str(twin.home)}
        return twin

    def copy(self, folder):
        """Another installation on SQLite with this one's data and people, which is quicker than a new one."""
        copy = Server(folder)
        shutil.copytree(self.home, copy.home)
        copy._people = {name: person.through(copy) for name, person in self._people.items()}
        return copy

    def is_healthy(self):
        try:
            return self.request("GET", "/healthz").status == 200
        except (OSError, HTTPException):
            return False

    def spawn(self, command, *arguments):
        """Start a `breaker` command that keeps running."""
        log = self.folder / f"{command}.log"
        return Process([self.program, command, *arguments], log, env=self.env, cwd=self.folder)

    def cli(self, *arguments, stdin="", status=0):
        """Run a `breaker` command to its end, which must come with this exit status and no traceback."""
        command = [self.program, *map(str, arguments)]
        done = subprocess.run(
            command, env=self.env, cwd=self.folder, input=stdin, text=True, capture_output=True, timeout=180
        )
        assert done.returncode == status and "Traceback" not in done.stderr, done.stderr
        return done

    def request(self, method, path, body=None, **options):
        return http.request(self.port, method, path, body, **options)

    def person(self, name, role="operator"):
        """A user with a password and a token for all that the role allows, created on first use."""
        if name not in self._people:
            self._people[name] = Operator.create(self, name, role)
        return self._people[name]

    @property
    def admin(self):
        return self.person("root", "admin")

    @property
    def operator(self):
        return self.person("ana")

    def fleet(self, *rules, text=None, **top):
        """A new fleet under `policy(*rules, **top)`, or the YAML `text`, or else the starter policy."""
        name = f"fleet-{uuid.uuid4().hex[:8]}"
        text = policy(*rules, **top) if rules else text
        self.admin.put(f"fleets/{name}", {"policy": text} if text else {}).expect(201)
        return Fleet(self, name, self.admin.post("tokens", {"fleet": name}).expect(201).token)
