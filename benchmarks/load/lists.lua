-- The same agents without asking, in lists of 100 reports: five runs of 20 steps.
-- A third argument, "bare", leaves out each action's arguments and result.
local headers, prefix, is_bare
local steps = 0

function init(args)
  headers, prefix, is_bare = {Authorization = "Bearer " .. args[1]}, args[2], args[3] == "bare"
end

function request()
  local reports = {}
  for index = 1, 100 do
    local run = math.floor(steps / 20)
    steps = steps + 1
    local content = is_bare and "" or (',"args":{"order":%d},"result":"found order %d"'):format(steps, steps)
    reports[index] = ('{"agent":"agent-%d","run":"%s-%d","action":"tool_%d","target":"service-%d","cost":"0.004"%s}')
      :format(run % 200, prefix, run, steps % 7, steps % 3, content)
  end
  return wrk.format("POST", "/api/v1/reports", headers, "[" .. table.concat(reports, ",") .. "]")
end
