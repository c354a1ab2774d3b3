-- Cycles through a file of request bodies, one a line, and ends with a summary as a line of JSON.

local threads = {}
local requests = {}
local last = 0
bad_replies = 0 -- Global, so that done() can read it from each thread.

function setup(thread)
  table.insert(threads, thread)
end

function init(args)
  for body in io.lines(args[1]) do
    table.insert(requests, wrk.format("POST", nil, { ["Content-Type"] = "application/json" }, body))
  end
end

function request()
  last = last % #requests + 1
  return requests[last]
end

function response(status)
  if status ~= 200 then
    bad_replies = bad_replies + 1
  end
end

function done(summary, latency)
  local bad = 0
  for _, thread in ipairs(threads) do
    bad = bad + thread:get("bad_replies")
  end
  local errors = summary.errors
  print(string.format(
    '{"requests": %d, "duration_us": %d, "median_us": %d, "bad_replies": %d, "socket_errors": %d}',
    summary.requests, summary.duration, latency:percentile(50), bad,
    errors.connect + errors.read + errors.write + errors.timeout))
end
