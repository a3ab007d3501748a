-- Times are nanoseconds since the trace began, on one clock. NULL is unknown, or does not apply.
PRAGMA user_version = 1;

CREATE TABLE processes (
  id INTEGER PRIMARY KEY,
  pid INTEGER NOT NULL,
  name TEXT NOT NULL,
  host TEXT NOT NULL,
  rank INTEGER,
  command_line TEXT NOT NULL,
  exited INTEGER NOT NULL,
  start_ns INTEGER NOT NULL,
  end_ns INTEGER NOT NULL,
  collection_ns INTEGER NOT NULL
);

CREATE TABLE threads (
  id INTEGER PRIMARY KEY,
  process_id INTEGER NOT NULL REFERENCES processes,
  tid INTEGER NOT NULL,
  name TEXT NOT NULL,
  unreturned_function TEXT
);

CREATE TABLE devices (
  id INTEGER PRIMARY KEY,
  process_id INTEGER NOT NULL REFERENCES processes,
  name TEXT NOT NULL,
  platform TEXT NOT NULL,
  driver_version TEXT NOT NULL,
  is_gpu INTEGER NOT NULL,
  compute_units INTEGER,
  clock_error_ns INTEGER
);

CREATE TABLE queues (
  id INTEGER PRIMARY KEY,
  process_id INTEGER NOT NULL REFERENCES processes,
  device_id INTEGER NOT NULL REFERENCES devices,
  number INTEGER NOT NULL,
  out_of_order INTEGER NOT NULL
);

CREATE TABLE builds (
  id INTEGER PRIMARY KEY,
  process_id INTEGER NOT NULL REFERENCES processes,
  function TEXT,
  source_hash TEXT,
  options TEXT,
  status INTEGER,
  start_ns INTEGER,
  duration_ns INTEGER
);

CREATE TABLE kernels (
  id INTEGER PRIMARY KEY,
  process_id INTEGER NOT NULL REFERENCES processes,
  build_id INTEGER REFERENCES builds,
  name TEXT NOT NULL
);

CREATE TABLE scopes (
  id INTEGER PRIMARY KEY,
  process_id INTEGER NOT NULL REFERENCES processes,
  parent_id INTEGER REFERENCES scopes,
  name TEXT NOT NULL,
  path TEXT NOT NULL
);

CREATE TABLE scope_facts (
  scope_id INTEGER NOT NULL REFERENCES scopes,
  key TEXT NOT NULL,
  value TEXT NOT NULL
);

CREATE TABLE spans (
  scope_id INTEGER NOT NULL REFERENCES scopes,
  thread_id INTEGER NOT NULL REFERENCES threads,
  start_ns INTEGER NOT NULL,
  end_ns INTEGER NOT NULL,
  duration_ns INTEGER NOT NULL
);

CREATE TABLE tasks (
  thread_id INTEGER NOT NULL REFERENCES threads,
  scope_id INTEGER REFERENCES scopes,
  name TEXT NOT NULL,
  number INTEGER NOT NULL,
  is_piece INTEGER NOT NULL,
  start_ns INTEGER NOT NULL,
  end_ns INTEGER NOT NULL,
  duration_ns INTEGER NOT NULL
);

CREATE TABLE calls (
  id INTEGER PRIMARY KEY,
  thread_id INTEGER NOT NULL REFERENCES threads,
  queue_id INTEGER REFERENCES queues,
  function TEXT NOT NULL,
  status INTEGER NOT NULL,
  start_ns INTEGER NOT NULL,
  end_ns INTEGER NOT NULL,
  duration_ns INTEGER NOT NULL
);

-- A row of `calls` that stands for the many calls of a polling loop. Its duration_ns is their total.
CREATE TABLE folded_calls (
  call_id INTEGER PRIMARY KEY REFERENCES calls,
  count INTEGER NOT NULL,
  min_ns INTEGER NOT NULL,
  max_ns INTEGER NOT NULL
);

CREATE TABLE commands (
  id INTEGER PRIMARY KEY,
  call_id INTEGER NOT NULL REFERENCES calls,
  queue_id INTEGER NOT NULL REFERENCES queues,
  kernel_id INTEGER REFERENCES kernels,
  scope_id INTEGER REFERENCES scopes,
  kind TEXT NOT NULL,
  blocking INTEGER NOT NULL,
  bytes INTEGER,
  global_size TEXT,
  local_size TEXT,
  global_offset TEXT,
  queued_ns INTEGER,
  submitted_ns INTEGER,
  start_ns INTEGER,
  end_ns INTEGER,
  completed_ns INTEGER,
  duration_ns INTEGER,
  untimed_because TEXT
);

-- A command also counts in these scopes, which are not on its own scope's path.
CREATE TABLE overlapping_scopes (
  command_id INTEGER NOT NULL REFERENCES commands,
  scope_id INTEGER NOT NULL REFERENCES scopes
);

CREATE TABLE user_events (
  id INTEGER PRIMARY KEY,
  process_id INTEGER NOT NULL REFERENCES processes,
  created_ns INTEGER NOT NULL,
  set_ns INTEGER,
  set_by_thread_id INTEGER REFERENCES threads,
  status INTEGER
);

CREATE TABLE waits (
  call_id INTEGER NOT NULL REFERENCES calls,
  command_id INTEGER REFERENCES commands,
  user_event_id INTEGER REFERENCES user_events
);

CREATE TABLE allocations (
  id INTEGER PRIMARY KEY,
  process_id INTEGER NOT NULL REFERENCES processes,
  parent_id INTEGER REFERENCES allocations,
  kind TEXT,
  bytes INTEGER,
  created_ns INTEGER,
  duration_ns INTEGER,
  released_ns INTEGER
);

-- The next five tables are empty without `kernlap run --stacks`.
CREATE TABLE frames (
  id INTEGER PRIMARY KEY,
  process_id INTEGER NOT NULL REFERENCES processes,
  name TEXT NOT NULL,
  file TEXT,
  line INTEGER,
  function TEXT,
  module TEXT
);

CREATE TABLE stacks (
  id INTEGER PRIMARY KEY,
  site_id INTEGER REFERENCES frames
);

-- Depth 0 is the innermost frame.
CREATE TABLE stack_frames (
  stack_id INTEGER NOT NULL REFERENCES stacks,
  depth INTEGER NOT NULL,
  frame_id INTEGER NOT NULL REFERENCES frames
);

CREATE TABLE call_stacks (
  call_id INTEGER PRIMARY KEY REFERENCES calls,
  stack_id INTEGER NOT NULL REFERENCES stacks
);

CREATE TABLE samples (
  process_id INTEGER NOT NULL REFERENCES processes,
  tid INTEGER NOT NULL,
  stack_id INTEGER NOT NULL REFERENCES stacks,
  is_python INTEGER NOT NULL,
  time_ns INTEGER NOT NULL,
  duration_ns INTEGER NOT NULL
);

CREATE TABLE phases (
  process_id INTEGER NOT NULL REFERENCES processes,
  phase TEXT NOT NULL,
  start_ns INTEGER NOT NULL,
  end_ns INTEGER NOT NULL,
  duration_ns INTEGER NOT NULL
);

CREATE TABLE account (
  phase TEXT NOT NULL,
  cause TEXT NOT NULL,
  total_ns INTEGER NOT NULL
);

CREATE TABLE iterations (
  process_id INTEGER NOT NULL REFERENCES processes,
  number INTEGER NOT NULL,
  start_ns INTEGER NOT NULL,
  end_ns INTEGER NOT NULL,
  duration_ns INTEGER NOT NULL
);

CREATE TABLE findings (
  rank INTEGER PRIMARY KEY,
  kind TEXT NOT NULL,
  phase TEXT NOT NULL,
  title TEXT NOT NULL,
  name TEXT,
  at_stake_ns INTEGER,
  saving_ns INTEGER,
  assumption TEXT,
  evidence TEXT NOT NULL,
  advice TEXT NOT NULL,
  log TEXT
);

CREATE TABLE finding_sites (
  finding_rank INTEGER NOT NULL REFERENCES findings,
  rank INTEGER NOT NULL,
  file TEXT,
  line INTEGER,
  function TEXT,
  module TEXT
);

-- The kernels that ran inside a command buffer or one of Qualcomm's recordings. They have no times.
CREATE TABLE buffer_kernels (
  command_id INTEGER NOT NULL REFERENCES commands,
  kernel_id INTEGER REFERENCES kernels,
  scope_id INTEGER REFERENCES scopes,
  global_size TEXT,
  local_size TEXT
);

-- A clock speed or a temperature on the machine of a process. It holds until the sensor's next.
CREATE TABLE readings (
  process_id INTEGER NOT NULL REFERENCES processes,
  sensor TEXT NOT NULL,
  unit TEXT NOT NULL,
  time_ns INTEGER NOT NULL,
  value INTEGER NOT NULL
);

-- Under `run --sample`: calls that were counted and not timed, and so are not in `calls`.
CREATE TABLE untimed_calls (
  process_id INTEGER NOT NULL REFERENCES processes,
  function TEXT NOT NULL,
  status INTEGER NOT NULL,
  -- They came after this, and before their thread's next row in `calls`.
  after_ns INTEGER NOT NULL,
  count INTEGER NOT NULL
);

-- Under `run --keep`: the totals of all that was dropped, which no other table has.
CREATE TABLE dropped (
  -- kernel, transfer, layer, task or api.
  subject TEXT NOT NULL,
  name TEXT NOT NULL,
  count INTEGER NOT NULL,
  timed INTEGER NOT NULL,
  total_ns INTEGER,
  min_ns INTEGER,
  max_ns INTEGER,
  estimated INTEGER NOT NULL
);

CREATE TABLE warnings (
  text TEXT NOT NULL
);

CREATE VIEW named_commands AS
SELECT commands.*,
       coalesce(kernels.name, replace(calls.function, 'clEnqueue', '')) AS name,
       scopes.path AS layer,
       devices.name AS device,
       queues.process_id AS process_id
FROM commands
JOIN calls ON calls.id = commands.call_id
JOIN queues ON queues.id = commands.queue_id
JOIN devices ON devices.id = queues.device_id
LEFT JOIN kernels ON kernels.id = commands.kernel_id
LEFT JOIN scopes ON scopes.id = commands.scope_id;

CREATE VIEW call_sites AS
SELECT call_id, stack_id, frames.name AS site, file, line, function, module
FROM call_stacks
JOIN stacks ON stacks.id = call_stacks.stack_id
LEFT JOIN frames ON frames.id = stacks.site_id;

CREATE VIEW kernel_times AS
SELECT name,
       count(*) AS count,
       count(duration_ns) AS timed,
       sum(duration_ns) AS total_ns,
       avg(duration_ns) AS mean_ns,
       min(duration_ns) AS min_ns,
       max(duration_ns) AS max_ns
FROM named_commands
WHERE kind IN ('kernel', 'command buffer')
GROUP BY name;
