"""Where things lie on this machine: a service's data and first key, and a watcher's results."""

import os
from pathlib import Path

DEFAULT_URL = "http://127.0.0.1:8000"
KEY_FILE = "admin.key"
RESULTS_FOLDER = "foldlight-results"


def default_data_dir() -> Path:
    return Path(os.environ.get("FOLDLIGHT_DATA_DIR") or "~/.local/share/foldlight").expanduser()


def local_key() -> str | None:
    path = default_data_dir() / KEY_FILE
    return path.read_text().strip() if path.is_file() else None
