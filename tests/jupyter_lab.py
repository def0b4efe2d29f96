"""A real JupyterLab on a temporary copy of some notebooks, driven by headless Chromium."""

import itertools
import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path

from playwright.sync_api import Error as PlaywrightError
from playwright.sync_api import sync_playwright

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
NOTEBOOK = "window.jupyterapp.shell.currentWidget"
SCROLLER = "document.querySelector('.jp-Notebook .jp-WindowedPanel-outer')"
LABS = ".jp-OutputArea-output:has(.gpuarch-lab)"
IS_ALIVE = "c => !c.model.getMetadata('tags')?.includes('lab') || c.node.querySelector('.gpuarch-lab :is(svg, img)')"
LABEL = "e => (e.closest('.jupyter-widgets').querySelector('label') ?? e).textContent"
RIGHT, LEFT, UP, DOWN = ["ArrowRight"], ["ArrowLeft"], ["ArrowUp"], ["ArrowDown"]
KEYS = {  # for each kind of control, keys to try, and the keys that undo them
    ".noUi-handle": [(RIGHT, LEFT), (LEFT, RIGHT), (["End"], []), (["Home"], [])],
    "select": [(DOWN, UP), (UP, DOWN), (["End"], []), (["Home"], [])],
    "input[type=checkbox]": [(["Space"], ["Space"])],
    "input[type=number]": [(UP, DOWN), (DOWN, UP)],
    "button": [(["Enter"], []), (["Space"], [])],
}
SETTINGS = {
    "apputils-extension/notification": '{"fetchNews": "false", "checkForUpdates": false}',
}


@contextmanager
def serving():
    """`gpuarch lab` in a new folder. Yields the folder and the server's address with its token."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name, socket.socket() as probe:
        home, token = Path(name), secrets.token_hex()
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
        probe.close()
        for setting, text in SETTINGS.items():
            path = home / "settings/@jupyterlab" / f"{setting}.jupyterlab-settings"
            path.parent.mkdir(parents=True)
            path.write_text(text)
        folders = {"JUPYTERLAB_SETTINGS_DIR": "settings", "JUPYTERLAB_WORKSPACES_DIR": "workspaces"}
        folders |= {"JUPYTER_CONFIG_DIR": "config", "JUPYTER_DATA_DIR": "data"}
        command = [sys.executable, "-m", "gpuarch", "lab", home / "book", "--no-browser", "--allow-root"]
        command += ["--ip=127.0.0.1", f"--port={port}", f"--IdentityProvider.token={token}"]
        command += ["--LabApp.expose_app_in_browser=True", "--LabApp.extension_manager=readonly"]
        environment = os.environ | {variable: str(home / folder) for variable, folder in folders.items()}
        with open(home / "log", "w") as log:
            server = subprocess.Popen(command, env=environment, stdout=log, stderr=log)
        try:
            _wait_for(f"http://127.0.0.1:{port}/api", server, home / "log")
            yield home / "book", f"http://127.0.0.1:{port}/{{}}?token={token}"
        finally:
            server.terminate()
            server.wait(30)


def _wait_for(url, server, log):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    for _ in range(600):
        assert server.poll() is None, log.read_text()
        try:
            return opener.open(url, timeout=5).close()
        except OSError:
            time.sleep(0.2)
    raise TimeoutError(log.read_text())


@contextmanager
def browsing(url, width=1280, height=720):
    """A page on which a notebook has opened and its kernel is idle."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)
        page = browser.new_page(viewport={"width": width, "height": height})
        page.set_default_timeout(120_000)
        page.goto(url)
        wait_until_idle(page)
        command(page, "application:toggle-left-area")
        yield page
        browser.close()


def wait_until_idle(page):
    page.wait_for_function(f"window.jupyterapp && {NOTEBOOK}?.sessionContext?.session?.kernel?.status === 'idle'")


def command(page, name, **arguments):
    page.evaluate("async ([name, args]) => { await window.jupyterapp.commands.execute(name, args) }", [name, arguments])


def run_all(page):
    command(page, "notebook:clear-all-cell-outputs")
    command(page, "notebook:run-all-cells")
    page.wait_for_function(
        f"{NOTEBOOK}.content.widgets.findLast(cell => cell.model.type === 'code').model.executionCount"
    )
    wait_until_idle(page)
    page.wait_for_function(
        "[...document.querySelectorAll('.jp-Cell')].every(cell => !cell.textContent.includes('Loading widget...'))"
    )
    with suppress(PlaywrightError):  # `errors` names any that never appears
        page.wait_for_function(f"{NOTEBOOK}.content.widgets.every({IS_ALIVE})", timeout=20_000)


def each_slide(page):
    """Present the notebook by pressing keys, and yield each slide's number once all of it is showing."""
    kinds = page.evaluate(f"{NOTEBOOK}.content.widgets.map(cell => cell.model.getMetadata('slideshow')?.slide_type)")
    shown = [index for index, kind in enumerate(kinds) if kind in ("slide", "fragment")]
    page.evaluate(f"{NOTEBOOK}.content.activeCellIndex = 0")
    command(page, "deck:start")
    for index, following in itertools.pairwise([*shown, None]):
        page.wait_for_function(f"{NOTEBOOK}.content.activeCellIndex === {index}", timeout=20_000)
        if following is None or kinds[following] == "slide":
            page.wait_for_timeout(120)
            yield kinds[: index + 1].count("slide")
            if page.evaluate("!!document.activeElement.closest('.jp-OutputArea')"):
                page.evaluate("document.activeElement.blur()")
        page.keyboard.press("ArrowRight")
    command(page, "deck:stop")


def errors(page):
    """What went wrong in cells that were meant to work, and labs that did not come alive."""
    return page.evaluate(
        f"""{NOTEBOOK}.content.widgets.flatMap((cell, index) => {{
            const tags = cell.model.getMetadata('tags') ?? [], outputs = cell.model.outputs?.toJSON() ?? [];
            const bad = outputs.filter(o => o.output_type === 'error' && !tags.includes('raises-exception'));
            const dead = !({IS_ALIVE})(cell);
            return [...bad.map(o => `cell ${{index}}: ${{o.evalue}}`), ...dead ? [`cell ${{index}}: a dead lab`] : []];
        }})"""
    )


def overflow(page):
    """By how many pixels the slide on show is too tall or too wide, with its answers unfolded."""
    return page.evaluate(
        f"""(() => {{
            document.querySelectorAll('.jp-Cell details').forEach(folded => folded.open = true);
            const slide = {SCROLLER};
            const parts = [...slide.querySelectorAll('.cm-scroller, .jp-OutputArea-output, .jp-MarkdownOutput')];
            const tall = slide.scrollHeight - slide.clientHeight, low = slide.getBoundingClientRect().bottom - 720;
            return Math.max(0, ...[tall, low, ...parts.map(e => e.scrollWidth - e.clientWidth)].filter(n => n > 1));
        }})()"""
    )


def _settle(page):
    """Wait until the kernel has dealt with every message sent so far."""
    kernel = f"{NOTEBOOK}.sessionContext.session.kernel"
    page.evaluate(
        f"""async () => {{
            for (const _ of [1, 2]) {{
                await new Promise(go => setTimeout(go, 30));
                await {kernel}.requestExecute({{code: '', silent: true}}).done;
            }}
        }}"""
    )


def responds(page, lab, control, put_back=True):
    """Whether the Tab key can reach a control, and other keys then change its lab."""
    if not control.count() or control.evaluate("e => e.tabIndex < 0"):
        return False
    screen = lab.locator(".gpuarch-lab")
    for keys, back in next(keys for kind, keys in KEYS.items() if control.evaluate("(e, s) => e.matches(s)", kind)):
        before = screen.inner_html()
        control.focus()
        for key in keys:
            page.keyboard.press(key)
        _settle(page)
        if not lab.evaluate("e => e.contains(document.activeElement) || document.activeElement === document.body"):
            return False  # JupyterLab took the key
        if screen.inner_html() != before:
            for key in back * put_back:
                page.keyboard.press(key)
            _settle(page)
            return True
    return False


def controls(lab):
    return lab.locator(f":is({', '.join(KEYS)}):visible:not(:disabled)").all()


def dead_controls(page):
    """The controls, of any lab, that the keyboard cannot work. One such as Back may need another to move first."""

    def works(lab, control):
        others = (other for other in controls(lab) if responds(page, lab, other, put_back=False))
        return responds(page, lab, control) or any(responds(page, lab, control) for _ in others)

    return [
        f"lab {number}: {control.evaluate(LABEL)}"
        for number, lab in enumerate(page.locator(LABS).all(), 1)
        for control in controls(lab)
        if control.count() and not works(lab, control)  # a menu may have taken it away
    ]
