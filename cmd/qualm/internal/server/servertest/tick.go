package servertest

// Tick has a project do what is due. Call it after moving a fake clock, which wakes no timer.
func (s *Server) Tick(project string) {
	s.t.Helper()
	if err := s.Project(project).Tick(s.t.Context()); err != nil {
		s.t.Fatalf("ticking the project %s: %v", project, err)
	}
}
