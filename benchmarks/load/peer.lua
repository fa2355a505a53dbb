-- The peer's one decision: may this much be spent?
function init(args)
  wrk.method = "POST"
  wrk.body = '{"action_type":"buy","params":{"eur":0.01}}'
  wrk.headers["Content-Type"] = "application/json"
  wrk.headers["Authorization"] = "Bearer " .. args[1]
end
