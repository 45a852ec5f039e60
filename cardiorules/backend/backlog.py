"""Keeping the broker's messages few."""

from typing import Any, cast

from celery import Celery
from kombu.exceptions import ChannelError
from sqlalchemy import NullPool, create_engine, text

from cardiorules.backend import private
from cardiorules.backend.settings import Settings


def waiting_messages(app: Celery) -> int:
    """How many messages in the broker of the Celery application `app` no worker has taken yet."""
    with app.connection_for_write() as connection:
        connection.ensure_connection(max_retries=0)
        channel = cast(Any, connection.default_channel)
        try:
            queue = channel.queue_declare(app.conf.task_default_queue, passive=True)
        except ChannelError:
            # Redis has no such thing as an empty list.
            return 0
    return int(queue.message_count)


def drop_delivered(settings: Settings) -> None:
    """Delete the messages that workers have taken, if the settings name the embedded broker, which only hides them."""
    file = private.sqlite_file(settings.broker_url)
    if file is None or not file.exists():
        return
    engine = create_engine(settings.broker_url.removeprefix("sqla+"), poolclass=NullPool)
    with engine.begin() as connection:
        has_messages = engine.dialect.has_table(connection, "kombu_message")
        if has_messages and connection.scalar(text("SELECT 1 FROM kombu_message WHERE visible = 0 LIMIT 1")):
            connection.execute(text("DELETE FROM kombu_message WHERE visible = 0"))
