-- Applies a JSON list of operations, and returns a JSON list of their results. Times are in milliseconds.
--
-- alive:WORKER  outlasts the worker's last beat by a lease and a pause, and holds that pause
-- turn:NAME     holds the worker and the token of the request that is under way to a host or server
-- rest:NAME     exists while a host or server is owed a pause, and holds the worker that knows of it
-- keep:NAME     holds the worker to which a crawl has leased a server
-- news:WORKER   lists what other workers have to tell it
-- epoch         holds the time at which this Redis was found empty
-- grace         exists for a moment after that, in which workers say again what they hold
--
-- A turn or a server is held only while its worker is alive, so one beat renews all of a worker's leases.

local PREFIX = "crawlproj:"
local epoch = redis.call("GET", PREFIX .. "epoch")
if not epoch then
  epoch = table.concat(redis.call("TIME"), " ")
  redis.call("SET", PREFIX .. "epoch", epoch)
  redis.call("SET", PREFIX .. "grace", "", "PX", ARGV[2])
end
local operations = {}

-- Returns the values of each kind of key for these names, by key.
local function read(names, kinds, ...)
  local keys, found = { ... }, {}
  for _, name in ipairs(names) do
    for _, kind in ipairs(kinds) do table.insert(keys, PREFIX .. kind .. name) end
  end
  for place, value in ipairs(redis.call("MGET", unpack(keys))) do found[keys[place]] = value end
  return found
end

-- A worker keeps its own requests apart by itself.
local function hold(found, worker, token, names, life)
  for _, name in ipairs(names) do
    local holder = string.match(found[PREFIX .. "turn:" .. name] or worker, "^%d+")
    if holder ~= worker and redis.call("EXISTS", PREFIX .. "alive:" .. holder) == 1 then return -1 end
  end
  for _, name in ipairs(names) do
    redis.call("SET", PREFIX .. "turn:" .. name, worker .. token, "PX", life)
  end
  return 0
end

function operations.beat(worker, lease, pause)
  redis.call("SET", PREFIX .. "alive:" .. worker, pause, "PX", lease + pause)
  return 0
end

-- Returns 0 if the turn is held, and -1 if another worker has it.
function operations.hold(worker, token, names, life)
  return hold(read(names, { "turn:" }), worker, token, names, life)
end

-- As `hold`, or returns the pause that is left. A worker has waited out its own pauses, which began here a little late.
function operations.take(worker, token, names, life)
  local found, wait = read(names, { "turn:", "rest:" }, PREFIX .. "grace"), 0
  for key, value in pairs(found) do
    if value and value ~= worker and not string.find(key, PREFIX .. "turn:", 1, true) then
      wait = math.max(wait, redis.call("PTTL", key))
    end
  end
  return wait > 0 and wait or hold(found, worker, token, names, life)
end

function operations.release(worker, token, pauses)
  for name, pause in pairs(pauses) do
    local found, rest, turn = read({ name }, { "turn:", "rest:" }), PREFIX .. "rest:" .. name, PREFIX .. "turn:" .. name
    if pause > 0 and (not found[rest] or pause > redis.call("PTTL", rest)) then
      redis.call("SET", rest, worker, "PX", pause)
    end
    if found[turn] == worker .. token then redis.call("DEL", turn) end
  end
  return 0
end

-- Leases a server, or renews the lease, unless another worker has it. Returns who has.
function operations.keep(worker, name, life)
  local holder = redis.call("GET", PREFIX .. "keep:" .. name)
  if holder and holder ~= worker then
    local alive = PREFIX .. "alive:" .. holder
    if redis.call("PTTL", alive) > tonumber(redis.call("GET", alive) or 0) then return holder end
  end
  redis.call("SET", PREFIX .. "keep:" .. name, worker, "PX", life)
  return worker
end

function operations.drop(worker, name)
  if redis.call("GET", PREFIX .. "keep:" .. name) == worker then redis.call("DEL", PREFIX .. "keep:" .. name) end
  return 0
end

function operations.post(worker, message, life)
  local news = PREFIX .. "news:" .. worker
  if redis.call("RPUSH", news, message) == 1 then redis.call("PEXPIRE", news, life) end
  return 0
end

function operations.collect(worker)
  local messages = redis.call("LRANGE", PREFIX .. "news:" .. worker, 0, -1)
  if #messages > 0 then redis.call("DEL", PREFIX .. "news:" .. worker) end
  return messages
end

function operations.exists(keys)
  return redis.call("EXISTS", unpack(keys))
end

local results = { epoch }
for place, operation in ipairs(cjson.decode(ARGV[1])) do
  results[place + 1] = operations[operation[1]](unpack(operation, 2))
end
return cjson.encode(results)
