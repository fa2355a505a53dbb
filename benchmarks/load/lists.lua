-- The same agents without asking, in lists of 100 reports: five runs of 20 steps.
local headers, prefix
local steps = 0

function init(args)
  headers, prefix = {Authorization = "Bearer " .. args[1]}, args[2]
end

function request()
  local reports = {}
  for index = 1, 100 do
    local run = math.floor(steps / 20)
    steps = steps + 1
    reports[index] = ('{"agent":"agent-%d","run":"%s-%d","action":"tool_%d","target":"service-%d","cost":"0.004",'
      .. '"args":{"order":%d},"result":"found order %d"}'):format(run % 200, prefix, run, steps % 7, steps % 3, steps, steps)
  end
  return wrk.format("POST", "/api/v1/reports", headers, "[" .. table.concat(reports, ",") .. "]")
end
