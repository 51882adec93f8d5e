package scheduler

// SetPlan gives the location of the plan for the tasks that are added from now on.
func (s *Scheduler) SetPlan(location string) { s.plan = location }
