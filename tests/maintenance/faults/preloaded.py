"""What the process that forks the children imports, so that none of them has to. It starts no thread."""

import importlib

import lemminflect
import pytest

from tests.thrift import economise

for name in (
    "lumen_pipeline.cli.running",
    "lumen_pipeline.cli.launch",
    "lumen_pipeline.cli.run_report",
    "lumen_pipeline.store.validation",
    "lumen_pipeline.maintenance.cleanup",
    "dagster._core.storage.runs.sqlite.sqlite_run_storage",
    "dagster._core.storage.event_log.sqlite.sqlite_event_log",
    "dagster._core.storage.schedules.sqlite.sqlite_schedule_storage",
    "hdbscan",
    "pyarrow.acero",
    "pyarrow.dataset",
    "sklearn.feature_extraction.text",
    "upath.implementations.local",
    "dotenv",
    "tests.maintenance.faults.children",
):
    importlib.import_module(name)
lemminflect.getInflection("live", "VBZ")
lemminflect.getAllLemmas("lives")
economise(pytest.MonkeyPatch())
