"""Addresses as people write them, and what the processes make of their surroundings. No server is needed."""

import json
import logging
import os
import sqlite3

import pytest
from click.testing import CliRunner
from redis.exceptions import ResponseError
from sqlalchemy import make_url, text
from sqlalchemy.exc import DBAPIError

from cardiorules.backend import broker, database, logs, postgres
from cardiorules.backend import settings as settings_module
from cardiorules.backend.settings import Settings
from cardiorules.backend.store import Store
from cardiorules.cli import children, main
from cardiorules.errors import SettingsError

PASSWORDS = [
    "p[ass",
    "[word]",
    "a/b",
    "12/34",
    "a?b=c",
    "a#b",
    "a@b",
    "a@b/c",
    "a:b",
    "a;b",
    "a b",
    "a+b,c=",
    "10%",
    "ü",
]


def read(**variables):
    return Settings.from_env({f"CARDIORULES_{name.upper()}": str(value) for name, value in variables.items()})


def psycopg_arguments(url, **environ):
    address = make_url(read(database_url=url).database_url)
    return address.get_dialect()().create_connect_args(address)[1] | postgres.connection_options(address, environ)


@pytest.mark.parametrize(("written", "meant"), [*zip(PASSWORDS, PASSWORDS, strict=True), ("a%2Fb%25", "a/b%")])
def test_a_password_may_hold_any_character(written, meant):
    found = psycopg_arguments(f"postgresql://me@clinic:{written}@db:6432/records?application_name=a@b")
    names = ("user", "password", "host", "port", "dbname", "application_name")
    assert [found[name] for name in names] == ["me@clinic", meant, "db", 6432, "records", "a@b"]
    connection = broker.celery_app(read(broker_url=f"redis://:{written}@cache:6380/2")).connection_for_write()
    assert (connection.password, connection.hostname, connection.port) == (meant, "cache", 6380)
    assert connection.virtual_host == "2"


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("postgresql://u@a:1,b:2/d", {"host": "a,b", "port": "1,2", "target_session_attrs": "read-write"}),
        ("postgres://u@a,[::1]:2/d", {"host": "a,::1", "port": ",2"}),
        ("postgresql://u@a,b/d?target_session_attrs=any", {"host": "a,b", "target_session_attrs": "any"}),
        ("postgresql+psycopg://u@/d?host=a:1&host=b:2", {"host": "a,b", "target_session_attrs": "read-write"}),
        ("postgresql://u@[::1]:5/d", {"host": "::1", "port": 5}),
        ("postgresql://%2Frun%2Fpostgresql/d", {"host": "/run/postgresql", "dbname": "d"}),
        ("postgresql://db:5/d?user=me@clinic", {"host": "db", "user": "me@clinic"}),
        ("postgresql://db/d?connect_timeout=20", {"connect_timeout": "20"}),
    ],
)
def test_the_forms_of_a_postgresql_address(url, expected):
    assert expected.items() <= psycopg_arguments(url).items()


@pytest.mark.parametrize(
    ("rest", "environ", "mode"),
    [
        ("db.clinic.test/d", {}, "verify-full"),
        ("192.0.2.1/d", {}, "verify-full"),
        ("[2001:db8::1]/d", {}, "verify-full"),
        ("localhost,db.clinic.test/d", {}, "verify-full"),
        ("/d", {"PGHOST": "db.clinic.test"}, "verify-full"),
        ("postgres/d?sslrootcert=ca.pem", {}, "verify-full"),
        ("db.clinic.test/d?sslmode=prefer", {}, "prefer"),
        ("db.clinic.test/d", {"PGSSLMODE": "disable"}, None),
        ("postgres/d", {}, None),
        ("127.0.0.1/d", {}, None),
        ("/d?host=/run/postgresql.15", {}, None),
    ],
)
def test_a_database_elsewhere_is_verified_unless_that_is_declined(rest, environ, mode):
    assert psycopg_arguments(f"postgresql://u@{rest}", **environ).get("sslmode") == mode


@pytest.mark.parametrize(
    ("name", "url"),
    [
        ("database_url", "postgresql://user:hunter2/records"),
        ("database_url", "postgresql://user:hunter2@db:port/records"),
        ("database_url", "postgresql://user:hunter2@db:99999/records"),
        ("database_url", "postgresql://user:hunter2@[db/records"),
        ("database_url", "postgresql://user:hunter2@/records?host=a,b&port=1,2,3"),
        ("database_url", "host=db password=hunter2"),
        ("database_url", "sqlite://"),
        ("broker_url", "redis://:hunter2@cache/zero"),
        ("broker_url", "redis://:hunter2@a:1,b:2/0"),
        ("broker_url", "redis://:[hunter2]"),
        ("storage_url", "ftp://user:[hunter2]@files"),
    ],
)
def test_a_wrong_address_is_named_and_not_quoted(tmp_path, name, url):
    with pytest.raises(SettingsError, match=f"CARDIORULES_{name.upper()} must") as raised:
        Store.open(read(home=tmp_path, **{name: url}))
    assert "hunter" not in str(raised.value)


@pytest.mark.parametrize("name", ["what?", "a;b", "a#b", "100%41", "a b@c:d", "ü+[x]"])
def test_all_files_stay_in_a_home_of_any_name(tmp_path, name):
    settings = read(home=tmp_path / name)
    store = Store.open(settings)
    database.migrate(store.database)
    broker.reset_embedded(settings)
    store.objects.put("folder/file", b"x")
    store.database.dispose()
    assert [path.name for path in tmp_path.iterdir()] == [name]
    for file in ("records.sqlite", "broker.sqlite", "objects/folder/file"):
        assert (tmp_path / name / file).stat().st_size > 0


def test_a_user_without_a_home_is_told_what_to_set(monkeypatch):
    def no_home(*_, **__):
        raise RuntimeError

    monkeypatch.setattr(settings_module, "user_data_path", no_home)
    with pytest.raises(SettingsError, match="Set CARDIORULES_HOME"):
        read()
    assert read(database_url="postgresql://db/d", broker_url="redis://cache", storage_url="/objects").home


def run(home, *arguments):
    result = CliRunner().invoke(main, arguments, env={"CARDIORULES_HOME": str(home)}, catch_exceptions=False)
    return result.exit_code, result.output


def test_a_home_that_cannot_be_made_is_one_plain_line(tmp_path):
    (tmp_path / "file").touch()
    for arguments in (["migrate"], ["keys", "list"]):
        code, output = run(tmp_path / "file/home", *arguments)
        assert (code, output.count("\n")) == (1, 1)
        assert "CARDIORULES_HOME" in output


def test_an_old_sqlite_is_refused_with_the_remedy(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    code, output = run(tmp_path, "migrate")
    assert code == 1
    assert "3.35 or later is needed" in output


@pytest.mark.parametrize(
    ("version", "code", "words"), [("9999", 0, "A later version"), ("ae1027a6acf", 1, "another program's")]
)
def test_migrate_leaves_a_schema_that_it_does_not_know(tmp_path, version, code, words):
    assert run(tmp_path, "migrate") == (0, "The database is up to date.\n")
    engine = database.connect(read(home=tmp_path).database_url)
    with engine.begin() as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = :version"), {"version": version})
    found_code, output = run(tmp_path, "migrate")
    assert (found_code, words in output) == (code, True)
    with engine.connect() as connection:
        assert connection.scalar(text("SELECT version_num FROM alembic_version")) == version
    engine.dispose()


def test_celerys_variables_are_not_ours(monkeypatch):
    theirs = ["CELERY_BROKER_URL", "CELERY_BROKER_READ_URL", "CELERY_BROKER_WRITE_URL", "CELERY_RESULT_BACKEND"]
    for name in [*theirs, "CELERY_WORKER_NAME", "REMAP_SIGTERM"]:
        monkeypatch.setenv(name, "memory://")
    assert "memory://" not in children.environment(os.environ).values()
    conf = broker.celery_app(read(broker_url="redis://ours/0")).conf
    assert (conf.broker_read_url, conf.broker_write_url, conf.result_backend) == (*["redis://ours/0"] * 2, None)


def logged(error, message="failed"):
    record = logging.LogRecord("test", logging.ERROR, "", 0, message, None, (type(error), error, None))
    return logs.JsonFormatter().format(record)


def test_the_log_names_a_cause_only_in_safe_words(local):
    with pytest.raises(DBAPIError) as raised, local.store.database.connect() as connection:
        connection.execute(text("SELECT Ada_Lovelace"))
    refusal = ResponseError("unknown command 'HELLO', with args beginning with: '3' 'AUTH' 'default' 'Ada_Lovelace'")
    lines = [
        logged(raised.value),
        logged(refusal, f"Cannot connect: {refusal}"),
        logged(PermissionError(13, "Ada_Lovelace", "Ada_Lovelace.csv")),
        logged(ValueError("Ada_Lovelace")),
    ]
    causes = [json.loads(line).get("cause") for line in lines]
    assert causes == ["SQLITE_ERROR", "unknown command 'HELLO'", "Permission denied", None]
    assert "Ada" not in "".join(lines)
