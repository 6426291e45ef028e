"""The event log of a run in this process, as another reader sees it."""

import threading
from uuid import uuid4

import dagster as dg

from lumen_pipeline.resources.instance import QUIET, event_log_kept_open, open_instance
from lumen_pipeline.store.home import Home


def test_the_ui_hears_of_an_event_while_the_run_goes_on(tmp_path):
    home, run_id, heard = Home(tmp_path), str(uuid4()), threading.Event()

    def listen(entry, _cursor):
        if entry.user_message == "halfway":
            heard.set()

    @dg.op
    def work(context):
        ui.watch_event_logs(run_id, None, listen)
        context.log.warning("halfway")
        assert heard.wait(60)
        ui.end_watch_event_logs(run_id, listen)

    @dg.job
    def watched():
        work()

    with open_instance(home) as ui, open_instance(home) as instance, event_log_kept_open(run_id):
        assert watched.execute_in_process(QUIET, instance, run_id=run_id).success
    assert not list(home.dagster.rglob("*.db-wal"))
