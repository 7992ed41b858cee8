package config

// InputFiles lists the files that a probe reads.
func (p *Probe) InputFiles() []string {
	h := &p.Target.HTTP
	files := []string{
		p.Spec.PromptFile, p.Spec.APIKeyFile, p.Spec.GPUsFile,
		h.TLSConfig.CAFile, h.TLSConfig.CertFile, h.TLSConfig.KeyFile, h.BearerTokenFile,
	}
	if h.Authorization != nil {
		files = append(files, h.Authorization.CredentialsFile)
	}
	if h.BasicAuth != nil {
		files = append(files, h.BasicAuth.UsernameFile, h.BasicAuth.PasswordFile)
	}
	if h.OAuth2 != nil {
		files = append(files, h.OAuth2.ClientSecretFile)
	}
	if h.HTTPHeaders != nil {
		for _, header := range h.HTTPHeaders.Headers {
			files = append(files, header.Files...)
		}
	}
	return files
}
