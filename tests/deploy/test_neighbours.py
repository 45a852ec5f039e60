"""Real PostgreSQL, PgBouncer and Redis servers, set up as hospitals have them."""

import json
import shutil
import subprocess

import psycopg
import pytest
from kombu import pools
from sqlalchemy import text
from sqlalchemy.exc import DBAPIError

from cardiorules.backend import broker, database
from cardiorules.errors import SettingsError
from cardiorules_workers import health
from tests.deploy.cluster import MovableName
from tests.deploy.test_addresses import logged, read
from tests.deploy.test_commands import command
from tests.servers import PgBouncer, Postgres, Redis, eventually, free_port
from tests.support import needs_servers

pytestmark = needs_servers
TABLE = b"smoker,chd\n" + b"1,1\n0,0\n" * 30
JOB = {"outcome": {"column": "chd"}}


def certificate(folder, name):
    """A self-signed certificate for the host `name`, and its key."""
    files = folder / f"{name}.pem", folder / f"{name}.key"
    request = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes"]
    request += ["-subj", f"/CN={name}", "-addext", f"subjectAltName=DNS:{name}", "-out", files[0], "-keyout", files[1]]
    subprocess.run(request, check=True, capture_output=True)
    return files


def app_for(url):
    # Applications share their connections to one server, whatever their TLS options.
    pools.reset()
    return broker.celery_app(read(broker_url=url))


def test_redis_is_verified_by_authority_and_by_name(tmp_path, monkeypatch):
    authority, key = certificate(tmp_path, "localhost")
    port = free_port()
    tls = ["--tls-port", port, "--tls-cert-file", authority, "--tls-key-file", key, "--tls-auth-clients", "no"]
    with Redis(*tls) as server:
        for refused, reason in [
            (f"localhost:{port}/0", "self-signed"),
            (f"localhost:{port}/0?ssl_check_hostname=false", "self-signed"),
            (f"127.0.0.1:{port}/0?ssl_ca_certs={authority}", "mismatch"),
            (f"localhost:{port}/0?ssl_ca_certs={tmp_path}/none.pem", "cannot be read"),
            (f"localhost:{port}/0?ssl_cert_reqs=perhaps", "option"),
            (f"localhost:{port}/0?ssl_ca_cert={authority}", "option"),
            (f"localhost:{port}/0?verify=no", "option"),
        ]:
            with pytest.raises(SettingsError, match=reason):
                broker.check(app_for(f"rediss://{refused}"))
            assert not broker.announce(app_for(f"rediss://{refused}"))
        assert server.run("DBSIZE") == 0
        assert broker.announce(app_for(f"rediss://localhost:{port}/0?ssl_ca_certs={authority}"))
        assert broker.announce(app_for(f"rediss://127.0.0.1:{port}/1?ssl_cert_reqs=none"))
        monkeypatch.setenv("SSL_CERT_FILE", str(authority))
        assert broker.announce(app_for(f"rediss://localhost:{port}/2"))


@pytest.mark.parametrize(
    ("options", "address", "reason"),
    [
        (["--requirepass", "right"], ":hunter2@127.0.0.1:{}/0", "password"),
        (["--requirepass", "right"], "127.0.0.1:{}/0", "password"),
        ([], "nobody:hunter2@127.0.0.1:{}/0", "password"),
        (["--user", "reader", "on", ">hunter2", "~*", "+@all", "-@write"], "reader:hunter2@127.0.0.1:{}", "right to"),
        (["--cluster-enabled", "yes", "--cluster-port", "{}"], "127.0.0.1:{}/0", "cluster mode"),
        (["--cluster-enabled", "yes", "--cluster-port", "{}"], "127.0.0.1:{}/1", "cluster mode"),
        ([], "127.0.0.1:{}/99", "no database"),
    ],
)
def test_a_redis_that_will_never_do_is_refused(options, address, reason):
    with Redis(*(option.format(free_port()) for option in options)) as server:
        app = app_for("redis://" + address.format(server.port))
        with pytest.raises(SettingsError, match=reason) as raised:
            broker.check(app)
    assert "hunter" not in str(raised.value)


def test_a_wrong_redis_password_ends_each_command_that_needs_redis(tmp_path):
    with Redis("--requirepass", "r[i/g?h#t") as server:
        broker.check(app_for(f"redis://:r[i/g?h#t@127.0.0.1:{server.port}"))
        wrong = {"CARDIORULES_BROKER_URL": f"redis://:hunter2@127.0.0.1:{server.port}"}
        for arguments in (["serve", "--port", "0"], ["worker"], ["sweeper"]):
            output = command(tmp_path, *arguments, code=1, CARDIORULES_HEARTBEAT_FILE="beat", **wrong)
            assert output.endswith("it refuses the user or the password.\n")
            assert "hunter" not in output
    assert not (tmp_path / "beat").exists()


def test_the_heartbeat_stops_with_each_outage_and_only_a_refusal_ends_the_process(
    servers, make_api, tmp_path, monkeypatch, caplog
):
    monkeypatch.setattr(health, "_CHECK_SECONDS", 0)
    monkeypatch.setattr(health, "_REFUSED_SECONDS", 0)
    beat, reasons, own_parts = tmp_path / "beat", [], [True]
    url = servers.postgres.new_database()
    with Redis() as server:
        api = make_api(database_url=url, broker_url=f"redis://127.0.0.1:{server.port}", heartbeat_file=beat)
        checks = health.Health(api.store, api.app.extensions["celery"], reasons.append, "ready", lambda: own_parts[0])

        def beats():
            beat.unlink(missing_ok=True)
            checks.look()
            return beat.exists()

        def set_read_only(read_only):
            return lambda: servers.postgres.set_read_only(url, read_only)

        objects, away = tmp_path / "objects", tmp_path / "away"
        for begin, end in [
            (server.stop, server.start),
            (lambda: server.run("REPLICAOF", "127.0.0.1", servers.redis.port), lambda: server.run("REPLICAOF NO ONE")),
            (lambda: server.run("CONFIG SET maxmemory", 1), lambda: server.run("CONFIG SET maxmemory", 0)),
            (set_read_only(True), set_read_only(False)),
            (lambda: objects.rename(away), lambda: away.rename(objects)),
            (lambda: own_parts.insert(0, False), lambda: own_parts.pop(0)),
        ]:
            assert beats()
            begin()
            assert (beats(), beats()) == (False, False)
            end()
        assert (beats(), reasons) == (True, [])
        causes = [json.loads(logged(record.exc_info[1])).get("cause") for record in caplog.records if record.exc_info]
        for words in ("Connection refused", "read only replica", "maxmemory", "ReadOnlySqlTransaction"):
            assert sum(words in str(cause) for cause in causes) == 1, causes
        server.run("CONFIG SET requirepass", "changed")
        assert not beats()
        assert "password" in reasons[0]


def test_a_read_only_spell_gives_503_and_ends_with_the_spell(servers, make_api):
    url = servers.postgres.new_database()
    api = make_api(database_url=url)
    dataset = api.upload(TABLE)
    servers.postgres.set_read_only(url, True)
    # This fills the pool with sessions that only read, and so meet no error.
    sessions = [api.store.database.connect() for _ in range(4)]
    for session in sessions:
        session.execute(text("SELECT 1"))
    assert api.submit(dataset, 503, **JOB)["code"] == "unavailable"
    api.get("/readyz", 503)
    api.get("/healthz")
    for session in sessions:
        session.close()
    servers.postgres.set_read_only(url, False)
    for _ in range(6):
        api.submit(dataset, **JOB)
    api.get("/readyz")


def test_several_hosts_lead_to_the_one_that_takes_changes(servers):
    first = servers.postgres
    url = first.new_database()
    name = url.rpartition("/")[2]
    with Postgres() as second:
        second.run(f"CREATE DATABASE {name}")
        hosts = ",".join(f"127.0.0.1:{port}" for port in (free_port(), first.port, second.port))
        engine = database.connect(read(database_url=f"postgresql://postgres@{hosts}/{name}").database_url)

        def port_in_use():
            with engine.connect() as connection:
                return connection.scalar(text("SELECT inet_server_port()"))

        assert port_in_use() == first.port
        first.set_read_only(url, True)
        assert port_in_use() == second.port
        engine.dispose()


def test_postgresql_is_verified_and_takes_any_password(tmp_path, monkeypatch):
    with Postgres() as server:

        def migrate(host, options=""):
            # `hostaddr` takes the connection to this server, whatever name it is verified by.
            url = f"postgresql://clinic:a[b/c@d?e@{host}:{server.port}/postgres?hostaddr=127.0.0.1{options}"
            engine = database.connect(read(database_url=url).database_url)
            try:
                return database.migrate(engine)
            finally:
                engine.dispose()

        server.run("CREATE ROLE clinic SUPERUSER LOGIN PASSWORD 'a[b/c@d?e'")
        with pytest.raises(SettingsError, match=r"does not support SSL.*sslmode=prefer"):
            migrate("db.clinic.test")
        assert migrate("postgres")

        authority, key = certificate(tmp_path, "db.clinic.test")
        for file, name in ((authority, "server.crt"), (key, "server.key")):
            copy = shutil.copy(file, server.folder / "data" / name)
            if server.user:
                shutil.chown(copy, server.user)
        (server.folder / "data/pg_hba.conf").write_text("host all postgres all trust\nhost all all all scram-sha-256")
        server.run("ALTER SYSTEM SET ssl = on", "SELECT pg_reload_conf()")
        trusting = f"&sslrootcert={authority}"
        assert eventually(lambda: migrate("db.clinic.test", trusting), 10, SettingsError)
        with pytest.raises(SettingsError, match="certificate verify failed"):
            migrate("db.clinic.test")
        with pytest.raises(SettingsError, match="does not match host name"):
            migrate("other.clinic.test", trusting)
        assert migrate("other.clinic.test", "&sslmode=prefer")
        monkeypatch.setenv("SSL_CERT_FILE", str(authority))
        assert migrate("db.clinic.test")


def test_pgbouncer_in_transaction_mode(servers, make_api):
    with PgBouncer(servers.postgres) as bouncer:
        url = servers.postgres.new_database().replace(str(servers.postgres.port), str(bouncer.port), 1)
        # Two pools share the one session, and each repeats its statements more often than it takes to prepare them.
        for api in (make_api(database_url=url), make_api(database_url=url)):
            dataset = api.upload(TABLE)
            for _ in range(7):
                job = api.submit(dataset, **JOB)
            assert api.finish(job)["state"] == "succeeded"
            with api.store.database.connect() as connection:
                assert connection.scalar(text("SHOW idle_in_transaction_session_timeout")) == "10s"
            api.close()
        with psycopg.connect(url) as other_client:
            assert other_client.execute("SHOW idle_in_transaction_session_timeout").fetchone() == ("0",)
            assert other_client.execute("SELECT count(*) FROM pg_prepared_statements").fetchone() == (0,)


def test_the_log_has_none_of_postgresqls_words_about_a_row(servers):
    engine = database.connect(servers.postgres.new_database())
    with pytest.raises(DBAPIError) as raised, engine.connect() as connection:
        connection.execute(text("SELECT CAST(:name AS integer)"), {"name": "Ada"})
    engine.dispose()
    assert "Ada" in str(raised.value)
    assert json.loads(logged(raised.value))["cause"] == "InvalidTextRepresentation (22P02)"


def test_announcing_follows_the_master():
    with Redis() as old_master, Redis() as new_master:
        name = MovableName(old_master.port)
        app = app_for(f"redis://127.0.0.1:{name.server_address[1]}")
        assert broker.announce(app)
        old_master.run("REPLICAOF", "127.0.0.1", new_master.port)
        name.leads_to = new_master.port
        assert [broker.announce(app) for _ in range(3)] == [False, True, True]
        assert new_master.run("LLEN", "cardiorules") == 2
        name.shutdown()
