"""Making real servers hang."""

import subprocess

from tests.support.running import ENVIRONMENT, wait_until


def block_a_query(database, spawn):
    """One client locks a table and another asks for it. Gives the pid of the second's backend."""

    def ask(query):
        command = [*map(str, database.psql), "-c", query]
        return subprocess.check_output(command, env=ENVIRONMENT, text=True)

    database.wait_until_ready()
    ask("create table orders (id int)")
    holder = spawn(*database.psql, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    holder.stdin.write(b"begin; lock orders; select 1;\n")
    holder.stdin.flush()
    holder.stdout.readline()
    spawn(*database.psql, "-c", "select * from orders", stdout=subprocess.DEVNULL)
    return int(wait_until(lambda: ask("select pid from pg_locks where not granted"), "the query"))
