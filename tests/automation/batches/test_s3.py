import os
import uuid

import boto3
import pytest
from moto.server import ThreadedMotoServer

from etl_core.errors import UnreadableFile
from tests.automation.batches.inbox import ids, job, names, run


@pytest.fixture(scope="module")
def s3():
    """With its own credentials and endpoint, so that no client looks for any elsewhere."""
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("AWS_", "FSSPEC_"))]:
            patch.delenv(name)
        patch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{server.get_host_and_port()[1]}")
        for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
            patch.setenv(name, "testing")
        for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"):
            patch.setenv(name, os.devnull)
        patch.setenv("AWS_DEFAULT_REGION", "us-east-1")
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("no_proxy", "127.0.0.1")
        yield boto3.resource("s3")
    server.stop()


@pytest.fixture
def bucket(s3):
    return s3.create_bucket(Bucket=uuid.uuid4().hex)


def put(bucket, objects):
    for key, text in objects.items():
        bucket.put_object(Key=key, Body=text.encode())


def held(bucket):
    return {one.key: one.get()["Body"].read().decode() for one in bucket.objects.all()}


def test_moves_within_a_bucket(dock, bucket):
    url = f"s3://{bucket.name}"
    job(dock, **{"from": f"{url}/in/*.csv"}, move_to=f"{url}/done", order="largest")
    stay = {"in/a1.csv": "bad\n3", "in/~$a.csv": "", "in/.a.csv": "", "done/b.csv": "taken"}
    put(bucket, {"in/a[1].csv": "id\n1", "in/b.csv": "id\n2222", **stay})
    assert run(dock) == [("b.csv", "succeeded"), ("a1.csv", "halted"), ("a[1].csv", "succeeded")]
    assert held(bucket) == {"done/a[1].csv": "id\n1", "done/b-2.csv": "id\n2222", **stay}
    assert ids(dock) == [1, 2222]


def test_remembers_until_an_object_changes(dock, bucket):
    job(dock, **{"from": f"s3://{bucket.name}/in"}, skip_processed=True, order="newest")
    for value, status in [(1, "succeeded"), (1, "skipped"), (2, "succeeded")]:
        put(bucket, {"in/a.csv": f"id\n{value}"})
        assert run(dock) == [("a.csv", status)]


def test_an_object_that_changes_on_the_way_stays(dock, bucket):
    job(dock, **{"from": f"s3://{bucket.name}/*.csv"}, move_to="done")
    put(bucket, {"a.csv": "id\n1", "b.csv": "id\n2"})
    found = run(dock, progress=lambda *_: put(bucket, {"b.csv": "id\n3"}))
    assert found == [("a.csv", "succeeded"), ("b.csv", "halted")]
    assert (held(bucket), names(dock, "done")) == ({"b.csv": "id\n3"}, ["a.csv"])


def test_a_bucket_that_is_not_there(dock, s3):
    job(dock, **{"from": "s3://no-such-bucket/in/*.csv"})
    with pytest.raises(UnreadableFile, match="cannot be listed"):
        run(dock)


@pytest.mark.parametrize(
    "pattern, taken",
    [("**/*.csv", [1, 2]), ("*/*.csv", [2]), (".old/*.csv", [3]), ("**/.*/*.csv", [3, 4])],
)
def test_what_is_hidden_is_taken_only_by_name(dock, bucket, pattern, taken):
    job(dock, **{"from": f"s3://{bucket.name}/.in/{pattern}"})
    keys = ["a", "e/b", ".old/c", "e/.tmp/d", "e/.e"]
    put(bucket, {f".in/{key}.csv": f"id\n{n}" for n, key in enumerate(keys, 1)})
    run(dock)
    assert ids(dock) == taken
