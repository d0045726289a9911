"""The kinds of section. Each is the settings of its items, and how one of those runs."""

from etl_core.automation.workflows.context import WorkflowItem
from etl_core.automation.workflows.kinds.actions import FileAction
from etl_core.automation.workflows.kinds.data_quality import DataQuality
from etl_core.automation.workflows.kinds.exports import Export
from etl_core.automation.workflows.kinds.load import Load
from etl_core.automation.workflows.kinds.logs import Logs
from etl_core.automation.workflows.kinds.notify import Notify
from etl_core.automation.workflows.kinds.sql import Etl, Requires, Scripts

KINDS: dict[str, type[WorkflowItem]] = {
    "ETL": Etl,
    "LOAD": Load,
    "SCRIPTS": Scripts,
    "DATA_QUALITY": DataQuality,
    "EXPORTS": Export,
    "ACTIONS": FileAction,
    "LOGS": Logs,
    "NOTIFY": Notify,
    "REQUIRES": Requires,
}
