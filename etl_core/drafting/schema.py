"""The JSON Schema of job files, for editors. It is made from the models, and so keeps up."""

import json
from typing import Any

from pydantic.json_schema import GenerateJsonSchema
from pydantic_core.core_schema import ModelSchema

from etl_core.config.jobs import Job
from etl_core.model import descriptions
from etl_core.write.modes import MODES

Schema = dict[str, Any]
_KEY_OR_MERGE_KEY = {"anyOf": [{"required": ["key"]}, {"required": ["merge_key"]}]}


class _WithDescriptions(GenerateJsonSchema):
    def model_schema(self, schema: ModelSchema) -> Schema:
        generated = super().model_schema(schema)
        for key, text in descriptions(schema["cls"]).items():
            generated.get("properties", {}).get(key, {})["description"] = text
        return generated


def job_schema() -> Schema:
    schema = _without_formats(Job.model_json_schema(schema_generator=_WithDescriptions))
    definitions = schema["$defs"]
    _flatten_modes(definitions["Table"], definitions)
    columns = definitions["Table"]["properties"]["columns"] | {"minProperties": 1}
    infer = {"const": "infer", "description": "From the table, or else from the file."}
    definitions["Table"]["properties"]["columns"] = {"anyOf": [columns, infer]}
    schema["properties"]["tables"]["minItems"] = 1
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **schema,
        "title": "Sheetdock job",
    }


def schema_text() -> str:
    return json.dumps(job_schema(), indent=2) + "\n"


def _flatten_modes(table: Schema, definitions: Schema) -> None:
    """Move the modes' settings into the table, where a job file has them."""
    del table["properties"]["write"]
    table["required"].remove("write")
    shared: Schema = {}
    for mode in dict.fromkeys(MODES.values()):
        properties = definitions.pop(mode.__name__)["properties"]
        shared |= {name: properties[name] for name in mode.options()}
    table["properties"] |= shared | {"mode": {"enum": list(MODES), "default": "append"}}
    table["allOf"] = [
        {
            "if": {
                "properties": {"mode": {"const": name}},
                "required": [] if name == "append" else ["mode"],
            },
            "then": {
                "properties": {key: False for key in shared if key not in mode.options()},
                "required": ["key"] if mode.matches else [],
                **(_KEY_OR_MERGE_KEY if mode is MODES["delete-insert"] else {}),
            },
        }
        for name, mode in MODES.items()
    ]


def _without_formats(schema: Any) -> Any:
    """Drop the formats of dates and durations, which YAML writes more freely than JSON."""
    if isinstance(schema, list):
        return [_without_formats(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    # A column has a setting that is called "format" too. Its schema is a dict, and stays.
    return {
        key: _without_formats(value)
        for key, value in schema.items()
        if not (key == "format" and isinstance(value, str))
    }
