-- Applies a JSON list of operations, and returns a JSON list of their results. Times are in milliseconds.
--
-- turn:NAME  holds the token of the request that is under way to a host or server
-- rest:NAME  exists while a host or server is owed a pause
-- keep:NAME  holds the worker to which a crawl has leased a server
-- epoch      holds the time at which this Redis was found empty

local PREFIX, GRACE = "crawlproj:", tonumber(ARGV[2])
local clock = redis.call("TIME")
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)
redis.call("SET", PREFIX .. "epoch", string.format("%d", now), "NX")
local epoch = redis.call("GET", PREFIX .. "epoch")
local operations = {}

local function rest(name, pause)
  if pause > 0 and pause > redis.call("PTTL", PREFIX .. "rest:" .. name) then
    redis.call("SET", PREFIX .. "rest:" .. name, "1", "PX", pause)
  end
end

-- Returns 0 if the turn is held, and -1 if another request has it. A worker keeps its own requests apart by itself.
function operations.hold(worker, token, names, lease)
  for _, name in ipairs(names) do
    local holder = redis.call("GET", PREFIX .. "turn:" .. name)
    if holder and string.sub(holder, 1, #worker) ~= worker then return -1 end
  end
  for _, name in ipairs(names) do
    redis.call("SET", PREFIX .. "turn:" .. name, worker .. token, "PX", lease)
  end
  return 0
end

-- As `hold`, or returns the pause that is left. An emptied Redis first gives workers time to say what they hold.
function operations.take(worker, token, names, lease)
  local wait = math.min(epoch + GRACE - now, GRACE)
  for _, name in ipairs(names) do
    wait = math.max(wait, redis.call("PTTL", PREFIX .. "rest:" .. name))
  end
  return wait > 0 and wait or operations.hold(worker, token, names, lease)
end

function operations.release(worker, token, pauses)
  for name, pause in pairs(pauses) do
    rest(name, pause)
    if redis.call("GET", PREFIX .. "turn:" .. name) == worker .. token then
      redis.call("DEL", PREFIX .. "turn:" .. name)
    end
  end
  return 0
end

-- Leases a server, or renews the lease, unless another worker has it. Returns who has.
function operations.keep(worker, name, lease)
  local holder = redis.call("GET", PREFIX .. "keep:" .. name)
  if holder and holder ~= worker then return holder end
  redis.call("SET", PREFIX .. "keep:" .. name, worker, "PX", lease)
  return worker
end

function operations.drop(worker, name)
  if redis.call("GET", PREFIX .. "keep:" .. name) == worker then redis.call("DEL", PREFIX .. "keep:" .. name) end
  return 0
end

local results = { epoch }
for place, operation in ipairs(cjson.decode(ARGV[1])) do
  results[place + 1] = operations[operation[1]](unpack(operation, 2))
end
return cjson.encode(results)
