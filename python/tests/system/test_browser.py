import os
import re
import shutil
import subprocess
import sys
import types
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright
from support import SAMPLE, web_server, write_hosts

import flopsight

QUIET_BROWSER = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-sync"]


@pytest.fixture
def tensorboard(release, tmp_path):
    """A real TensorBoard, which finds the plugin through the wheel's entry point."""
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "-q", "--target", tmp_path / "site", release[0]], check=True
    )
    runs = tmp_path / "logs/plugins/profile"
    write_hosts(runs / "2030_01_01_00_00_00", 3)
    (runs / "2030_01_02_00_00_00").mkdir()
    shutil.copy(SAMPLE, runs / "2030_01_02_00_00_00")
    (tmp_path / "logs/<img src=x>").mkdir()
    (tmp_path / "logs/<img src=x>/empty.xplane.pb").touch()
    environment = {key: value for key, value in os.environ.items() if key != "FLOPSIGHT_EXECUTABLE"}
    words = ["--logdir", tmp_path / "logs", "--host", "127.0.0.1", "--port", "0", "--load_fast", "false"]
    with subprocess.Popen(
        [Path(sys.executable).with_name("tensorboard"), *words],
        env={**environment, "PYTHONPATH": str(tmp_path / "site")},
        stderr=subprocess.PIPE,
        text=True,
    ) as server:
        try:
            lines = []
            for line in server.stderr:
                lines.append(line)
                if address := re.search(r"http://127\.0\.0\.1:\d+", line):
                    break
            else:
                pytest.fail("".join(lines))
            yield address[0]
        finally:
            server.terminate()


def test_the_tab_shows_each_runs_report(tensorboard, tmp_path):
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET_BROWSER)
        page = browser.new_page(viewport={"width": 1400, "height": 900})
        errors, requests = [], []
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda message: "Content Security" in message.text and errors.append(message.text))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(tensorboard)
        page.locator('[data-plugin-id="flopsight"]').first.click()
        tab = page.frame_locator('iframe[src*="name=flopsight"]')
        report = tab.frame_locator("#report").locator("body")
        names = ["2030_01_02_00_00_00", "2030_01_01_00_00_00 (3 hosts)", "<img src=x>"]
        expect(tab.locator("option")).to_have_text(names)
        # Six useful matmuls in each of four layers, in a step of 217.3 ms, against 197 TFLOP/s.
        expect(report).to_contain_text("54.0%", use_inner_text=True)
        report.get_by_text("Op profile", exact=True).click()
        expect(report.get_by_text("jit_train").first).to_be_visible()
        page.screenshot(path=tmp_path / "tab.png")
        tab.locator("#peak").fill("394T")
        tab.locator("#peak").press("Enter")
        expect(report).to_contain_text("27.0%", use_inner_text=True)
        tab.locator("#runs").select_option(index=1)
        expect(report).to_contain_text("3 hosts", use_inner_text=True)
        tab.locator("#runs").select_option(index=2)
        expect(report).to_contain_text("<img src=x>/empty.xplane.pb: the file is empty")
        assert errors == []
        assert [url for url in requests if not url.startswith((tensorboard, "data:", "blob:"))] == []


def test_the_report_works_in_a_notebooks_frame(tmp_path, monkeypatch):
    shown = []
    display = types.SimpleNamespace(display_html=lambda markup, raw: shown.append(markup))
    monkeypatch.setitem(sys.modules, "IPython.display", display)
    result = flopsight.analyze(SAMPLE)
    result.show()
    (tmp_path / "notebook.html").write_text(f"<meta charset=utf-8>{result._repr_html_()}{shown[0]}")
    with sync_playwright() as playwright, web_server(tmp_path) as url:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET_BROWSER).new_page()
        errors = []
        page.on("pageerror", lambda error: errors.append(error))
        page.set_viewport_size({"width": 1280, "height": 1400})
        page.goto(f"{url}/notebook.html")
        expect(page.locator("pre")).to_contain_text("MFU 54.0%")
        report = page.frame_locator("iframe").locator("body")
        expect(report.get_by_text("54.0%").first).to_be_visible()
        report.get_by_text("Op profile", exact=True).click()
        expect(report.get_by_text("jit_train").first).to_be_visible()
        page.screenshot(path=tmp_path / "notebook.png")
        assert errors == []
