import subprocess
import sys
import zipfile

from tests.support.processes import ROOT

IMPORT_ALONE = """
import sys
sys.path.insert(0, sys.argv[1])
import breaker_client, breaker_client._hook, breaker_client._supervisor, breaker_client.integrations.sdk
import breaker_client._mcp.command
assert breaker_client.__file__.startswith(sys.argv[1])
print(sorted({"django", "breaker", "msgspec", "pydantic", "openai", "anthropic"} & sys.modules.keys()))
"""


def test_the_wheel_stands_alone(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", tmp_path]
    subprocess.run(build, cwd=ROOT / "client", check=True, capture_output=True)
    [wheel] = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        files = {name.rpartition("/")[2]: archive.read(name).decode() for name in archive.namelist()}

    needs = [line for line in files["METADATA"].splitlines() if line.startswith("Requires-Dist")]
    assert [line for line in needs if "extra ==" not in line] == ["Requires-Dist: httpx<1,>=0.27"]
    assert "py.typed" in files and files["LICENSE"] == (ROOT / "LICENSE").read_text()
    assert all(f"breaker-{name} =" in files["entry_points.txt"] for name in ("run", "hook", "mcp"))
    imported = subprocess.run([sys.executable, "-c", IMPORT_ALONE, wheel], text=True, capture_output=True)
    assert imported.stdout == "[]\n", imported.stderr
