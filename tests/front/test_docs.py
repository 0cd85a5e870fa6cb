"""Blocks marked `sh` are run, page by page. Those that cannot run here are marked `console`."""

import json
import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

from foldlight_core.spec import parse_spec
from tests.support.server import FOLDLIGHT, environment

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"))


def pages_with(language):
    return [pytest.param(page, id=page.name) for page in PAGES if blocks(page, language)]


@pytest.mark.parametrize("page", pages_with("sh"))
def test_the_commands_run(page, api, tmp_path):
    env = environment(url=api.url, key=api.key, data_dir=tmp_path / "data")
    env["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{env['PATH']}"
    command = ["bash", "-euxo", "pipefail", "-c", "\n".join(blocks(page, "sh"))]
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]


def test_the_notebook_page_runs(tmp_path):
    page = ROOT / "docs" / "python.md"
    for command in "".join(blocks(page, "sh")).splitlines():
        subprocess.run([*FOLDLIGHT, *command.split()[1:]], cwd=tmp_path, check=True)
    script = [sys.executable, "-c", "\n".join(blocks(page, "python"))]
    assert "curves have a Tm" in subprocess.check_output(script, cwd=tmp_path, text=True)


@pytest.mark.parametrize("page", pages_with("json"))
def test_the_job_specs_are_valid(page):
    for block in blocks(page, "json"):
        if re.match(r'\{\s*"analysis"', block):
            spec = json.loads(block)
            assert parse_spec({"dataset": "any"} | spec).analysis == spec["analysis"]


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text(encoding="utf-8"))
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_to_a_page_and_a_heading(page):
    links = re.findall(r"\]\(([\w./-]*)(?:#([^)]*))?\)", page.read_text(encoding="utf-8"))
    for name, anchor in links:
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"


def test_the_reference_is_up_to_date():
    generator = runpy.run_path(str(ROOT / "docs" / "make_reference.py"))
    written = generator["PAGE"].read_text(encoding="utf-8")
    assert written == generator["reference"](), "Run: python docs/make_reference.py"
