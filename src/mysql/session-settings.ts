import type { SourceQuery } from "./source-query.ts";

export const SORT_BUFFER_BYTES = 1 << 20;

/**
 * A new session inherits the server's globals, and then runs its `init_connect`. These are all the variables that bear on
 * our queries. Those that a virtual column may be computed from, such as `lc_time_names`, are left as the server has them.
 */
const SETTINGS = {
  // Each query sees what has been committed, holds no view open afterwards, and cannot write.
  autocommit: 1,
  completion_type: "'NO_CHAIN'",
  transaction_isolation: "'READ-COMMITTED'",
  transaction_read_only: 1,
  use_secondary_engine: "'OFF'",

  // Our SQL means what it says, and values come as they are stored.
  sql_mode: "'ALLOW_INVALID_DATES'",
  sql_auto_is_null: 0,
  sql_buffer_result: 0,
  time_zone: "'+00:00'",

  // No result is cut short or refused for its size, and no range is given up for a scan.
  sql_select_limit: "18446744073709551615",
  max_join_size: "18446744073709551615",
  sql_big_selects: 1,
  group_concat_max_len: 1 << 30,
  max_sort_length: 1 << 16,
  sort_buffer_size: SORT_BUFFER_BYTES,
  range_optimizer_max_mem_size: 8 << 20,

  // We keep deadlines of our own.
  max_execution_time: 0,
  lock_wait_timeout: 10,
  net_write_timeout: 60,
  wait_timeout: 28_800,

  // The catalogue is current and quoted, and errors that share a number can be told apart by their text.
  information_schema_stats_expiry: 0,
  sql_quote_show_create: 1,
  lc_messages: "'en_US'",
};

const assignments = Object.entries(SETTINGS).map(([name, value]) => `SESSION ${name} = ${value}`);

/**
 * What every connection runs once it has logged in. A zone that `init_connect` chose is kept in a variable.
 * A server that is too old passes over the versioned comments, so that it can be refused by name.
 */
export const LOGIN_STATEMENTS = [
  `SET NAMES utf8mb4 COLLATE utf8mb4_general_ci, @chosen_time_zone = NULLIF(@@session.time_zone, @@global.time_zone)
   /*!80022 , ${assignments.join(", ")} */
   /*!80030 , SESSION show_gipk_in_create_table_and_information_schema = 1 */`,
  // `init_connect` may have begun a transaction.
  "COMMIT AND NO CHAIN NO RELEASE",
];

/** The zone that an application's session would begin in now. */
export async function readDefaultTimeZone(query: SourceQuery): Promise<string> {
  const [row] = await query("SELECT COALESCE(@chosen_time_zone, @@global.time_zone) AS zone");
  return String(row?.zone);
}
