-- 200 agents ask, and report each permit. A run has 20 steps, and one action in 20 fails.
-- Arguments: a token, and a prefix that makes this round's run ids new.
local headers, prefix
local steps, unreported = 0, {}

function init(args)
  headers, prefix = {Authorization = "Bearer " .. args[1]}, args[2]
end

function request()
  if #unreported > 0 then
    local ending = math.random(20) == 1 and '"error":"timed out"' or ('"result":"found order ' .. steps .. '"')
    local body = '{"id":"' .. table.remove(unreported) .. '","cost":"0.004",' .. ending .. "}"
    return wrk.format("POST", "/api/v1/reports", headers, body)
  end
  steps = steps + 1
  local agent = "agent-" .. steps % 200
  local run = prefix .. "-" .. agent .. "-" .. math.floor(steps / (200 * 20))
  local body = ('{"agent":"%s","run":"%s","action":"tool_%d","target":"service-%d","cost":"0.005","args":{"order":%d}}')
    :format(agent, run, steps % 7, steps % 3, steps)
  return wrk.format("POST", "/api/v1/permits", headers, body)
end

function response(_, _, body)
  unreported[#unreported + 1] = body:match('^{"allowed":true,"id":"([^"]+)"')
end
