-- For wrk: asks for the URLs in a file, in turn, and ends with one line of JSON.

local requests, at = {}, 0

function init(args)
  for url in io.lines(args[1]) do
    requests[#requests + 1] = wrk.format("GET", url)
  end
end

function request()
  at = at % #requests + 1
  return requests[at]
end

function done(summary, latency)
  local errors = summary.errors
  print(string.format(
    '{"requests": %d, "failed": %d, "seconds": %f, "p50": %f, "p99": %f}',
    summary.requests,
    errors.connect + errors.read + errors.write + errors.status + errors.timeout,
    summary.duration / 1e6, latency:percentile(50) / 1e6, latency:percentile(99) / 1e6
  ))
end
