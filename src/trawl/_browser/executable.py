"""Finding the browser's program."""

from __future__ import annotations

import os
import shutil

from .._core.errors import ConfigError

_NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome")
# The installers for macOS and Windows do not put the browser on PATH.
_MACOS_FOLDERS = ("/Applications", "~/Applications")
_MACOS_APPS = ("Google Chrome", "Chromium")
_WINDOWS_FOLDER_VARIABLES = ("PROGRAMFILES", "PROGRAMFILES(X86)", "LOCALAPPDATA")
_WINDOWS_APPS = ("Google/Chrome", "Chromium")


def find_chromium(executable: str | os.PathLike[str] | None) -> str:
    """The absolute path of `executable`, or without one, of an installed Chromium or Chrome."""
    for name in [*_NAMES, *_usual_places()] if executable is None else [executable]:
        if found := shutil.which(os.path.expanduser(name)):
            return os.path.abspath(found)
    if executable is None:
        problem = "none is on PATH or in its usual folder"
    else:
        problem = f"{os.fspath(executable)} is not a program"
    raise ConfigError(
        f"Rendering needs Chromium or Chrome, and {problem}. Install it (on Debian: apt install chromium), "
        "or give its path as BrowserSession(executable=...)."
    )


def _usual_places() -> list[str]:
    """Where the browser is installed on macOS and Windows. On another system, these do not exist."""
    macos = [f"{folder}/{app}.app/Contents/MacOS/{app}" for app in _MACOS_APPS for folder in _MACOS_FOLDERS]
    folders = [folder for name in _WINDOWS_FOLDER_VARIABLES if (folder := os.environ.get(name))]
    windows = [f"{folder}/{app}/Application/chrome.exe" for app in _WINDOWS_APPS for folder in folders]
    return macos + windows
