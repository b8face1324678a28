import { locks } from "../store/postgres/schema.js";
import { dbosSchema, indexWithout, storedJobs } from "./dbos-internals.js";

export const applicationName = "archmax";
/** Fixed, so that a worker of any release takes any job. A job holds no state: the session's log does. */
export const applicationVersion = "1";
export const workflowName = "job";

/** One job of a session at a time, in order. */
export const queueName = "sessions";
/** The jobs of senders that have used their share of a worker's slots, in one line for each sender. */
export const sendersQueueName = "senders";
/** A queue in which format 1 may have left jobs. */
export const formerQueueName = "suspects";

/**
 * Triggers give each firing and each timer its job in the transaction that stores it, whichever process that is. Adding
 * them locks their tables, so that nothing is stored between them and the jobs for what is already there.
 */
const jobs = `
  -- A subject is JSON: a session's id.
  CREATE FUNCTION archmax.add_job(_queue text, _id text, _type text, _subject text, _at float8, _tries int DEFAULT 0)
  RETURNS void LANGUAGE plpgsql AS $$
  BEGIN
    IF _id IS NOT NULL AND EXISTS (SELECT FROM ${storedJobs} WHERE id = _id) THEN RETURN; END IF;
    PERFORM ${dbosSchema}.enqueue_workflow(
      workflow_name => '${workflowName}',
      application_name => '${applicationName}',
      app_version => '${applicationVersion}',
      workflow_id => _id,
      queue_name => _queue,
      queue_partition_key => hashtextextended(_subject, 0)::text,
      delay_until_epoch_ms => CASE WHEN _at > 0 THEN ceil(_at)::bigint END,
      positional_args => ARRAY[json_build_object('queue', _queue, 'type', _type, 'subject', _subject, 'at', _at, 'tries', _tries)]
    );
  END $$;

  CREATE FUNCTION archmax.on_firing() RETURNS trigger LANGUAGE plpgsql AS $$
  BEGIN
    PERFORM archmax.add_job('${queueName}', NULL, 'resume', NEW.session, NULL);
    RETURN NULL;
  END $$;

  CREATE FUNCTION archmax.on_timer() RETURNS trigger LANGUAGE plpgsql AS $$
  BEGIN
    PERFORM archmax.add_job('${queueName}', NULL, 'wake', NEW.id, NEW.wake);
    RETURN NULL;
  END $$;

  CREATE TRIGGER new_timer AFTER INSERT ON archmax.sessions
    FOR EACH ROW WHEN (NEW.wake IS NOT NULL) EXECUTE FUNCTION archmax.on_timer();
  CREATE TRIGGER changed_timer AFTER UPDATE ON archmax.sessions
    FOR EACH ROW WHEN (NEW.wake IS NOT NULL AND NEW.wake IS DISTINCT FROM OLD.wake) EXECUTE FUNCTION archmax.on_timer();
  CREATE TRIGGER new_firing AFTER INSERT ON archmax.firings FOR EACH ROW EXECUTE FUNCTION archmax.on_firing();

  PERFORM archmax.add_job('${queueName}', NULL, 'wake', id, wake) FROM archmax.sessions WHERE wake IS NOT NULL;
  PERFORM archmax.add_job('${queueName}', NULL, 'resume', session, NULL) FROM archmax.firings;

  -- Frees dead processes' sessions, and gives a job to each turn that nobody runs: one begun by a request or a
  -- command has none. Gives the jobs that dead workers had taken. A caller continues its own children.
  CREATE FUNCTION archmax.notice_deaths() RETURNS SETOF text LANGUAGE plpgsql AS $$
  DECLARE _dead text[];
  BEGIN
    IF NOT pg_try_advisory_xact_lock(${locks.deaths}, 0) THEN RETURN; END IF;
    WITH owners AS MATERIALIZED (
      SELECT owner::text FROM archmax.tickets GROUP BY tickets.owner
      UNION SELECT executor FROM ${storedJobs} WHERE is_taken
    )
    SELECT array_agg(owner) INTO _dead FROM owners WHERE NOT archmax.is_alive(owner::bigint);
    IF _dead IS NOT NULL THEN
      PERFORM archmax.evict(_dead::bigint[]);
      RETURN QUERY SELECT id FROM ${storedJobs} WHERE is_taken AND executor = ANY (_dead);
    END IF;
    PERFORM archmax.add_job(
      '${queueName}',
      concat_ws(':', 'interrupted', key, (SELECT max(length) FROM archmax.log WHERE session = key)),
      'resume', id, NULL
    )
    FROM archmax.sessions turn
    WHERE status = 'running'
      AND NOT EXISTS (SELECT FROM archmax.tickets WHERE session = turn.id)
      AND NOT EXISTS (SELECT FROM archmax.sessions WHERE id = turn.parent AND status = 'running');
  END $$;
`;

const sendersLines = `
  CREATE FUNCTION archmax.add_senders_job(_sender text, _job json) RETURNS void LANGUAGE plpgsql AS $$
  BEGIN
    PERFORM ${dbosSchema}.enqueue_workflow(
      workflow_name => '${workflowName}',
      application_name => '${applicationName}',
      app_version => '${applicationVersion}',
      queue_name => '${sendersQueueName}',
      queue_partition_key => hashtextextended(_sender, 0)::text,
      positional_args => ARRAY[_job]
    );
  END $$;
`;

export const clusterMigrations: readonly string[] = [
  jobs,
  sendersLines + indexWithout([queueName, sendersQueueName, formerQueueName]),
];
