"""Fixtures that start real servers and services. In-process tests use pytest-django's `db` and `client`."""

import resource
import shutil

import pytest

from tests.support import Server, require
from tests.support.services import Postgres, Redis


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="count a skipped test as a failure")


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if session.config.getoption("--no-skips") and reporter and reporter.stats.get("skipped"):
        reporter.write_line("\nSkipped tests count as failures under --no-skips.", red=True)
        session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """A 500 says nothing of its cause, so a failure comes with the end of its servers' logs."""
    report = yield
    if report.failed:
        for name, value in getattr(item, "funcargs", {}).items():
            if isinstance(value, Server) and value.process:
                report.sections.append((f"Log of {name}", value.process.output[-6000:]))
    return report


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as service:
        yield service


@pytest.fixture
def redis():
    with Redis() as service:
        yield service


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """Two workers on SQLite, shared by all tests. Keep to your own fleets."""
    with Server(tmp_path_factory.mktemp("sqlite"), workers=2) as running:
        yield running


@pytest.fixture(scope="session")
def postgres_server(tmp_path_factory, postgres):
    folder = tmp_path_factory.mktemp("postgresql")
    with Server(folder, workers=2, BREAKER_DATABASE_URL=postgres.create_database()) as running:
        yield running


@pytest.fixture(params=["server", "postgres_server"], ids=["sqlite", "postgresql"])
def any_server(request):
    """Runs the test on the shared server of each database."""
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def migrated_sqlite(tmp_path_factory):
    """An empty database with its schema, to copy: migrating is the slowest part of a first start."""
    installation = Server(tmp_path_factory.mktemp("migrated"))
    installation.cli("user", "list")
    return installation.home / "breaker.sqlite3"


@pytest.fixture
def own_server(tmp_path, migrated_sqlite):
    """For tests that crash their server or stop every fleet."""
    server = Server(tmp_path)
    server.home.mkdir(mode=0o700)
    shutil.copy(migrated_sqlite, server.home)
    with server as running:
        yield running


@pytest.fixture
def installation(tmp_path):
    """A server that has not been started, for its command line."""
    return Server(tmp_path)


@pytest.fixture(params=["sqlite", "postgresql"])
def any_installation(request, tmp_path):
    """Runs the test on an empty database of each kind, with a server that has not been started."""
    if request.param == "sqlite":
        return Server(tmp_path)
    return Server(tmp_path, BREAKER_DATABASE_URL=request.getfixturevalue("postgres").create_database())


@pytest.fixture
def fleet(server):
    """A new fleet under the starter policy. For other rules, call `server.fleet(...)`."""
    return server.fleet()


@pytest.fixture
def operator(server):
    return server.operator


@pytest.fixture
def many_open_files():
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 10_240)), hard))
    yield
    resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))


# Not for the session: Playwright keeps an event loop running, which would break the ORM and `asyncio.run`.
@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    path = require("chromium", "chromium-browser", "google-chrome", install="apt install chromium")
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=path)
        yield chromium
        chromium.close()


@pytest.fixture
def page(browser):
    context = browser.new_context()
    yield context.new_page()
    context.close()
