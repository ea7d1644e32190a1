-- A wrk script: posts each line of a file in turn, and prints the results as JSON.
-- Usage: wrk -s serving.lua URL -- BODIES.jsonl [DELAY_MILLISECONDS]

local requests = {}
local index = 0

function init(arguments)
  for body in io.lines(arguments[1]) do
    table.insert(requests, wrk.format("POST", nil, { ["Content-Type"] = "application/json" }, body))
  end
  if arguments[2] then
    delay = function() return tonumber(arguments[2]) end
  end
end

function request()
  index = index % #requests + 1
  return requests[index]
end

function done(summary, latency)
  local errors = summary.errors
  print(string.format(
    '{"requests": %d, "rate": %f, "p50": %f, "p99": %f, "errors": %d}',
    summary.requests, summary.requests / summary.duration * 1e6, latency:percentile(50) / 1e3,
    latency:percentile(99) / 1e3, errors.connect + errors.read + errors.write + errors.status + errors.timeout
  ))
end
