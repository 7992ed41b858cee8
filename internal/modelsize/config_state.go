package modelsize

import "cmp"

// stateKeys give the size of a recurrent layer's state.
type stateKeys struct {
	StateSize      dimension `json:"state_size"`
	SSMStateSize   dimension `json:"ssm_state_size"`
	MambaStateSize dimension `json:"mamba_d_state"`
	Kernel         dimension `json:"conv_kernel"`
	MambaKernel    dimension `json:"mamba_d_conv"`
	Groups         dimension `json:"n_groups"`
	MambaGroups    dimension `json:"mamba_n_groups"`

	Expand       dimension `json:"expand"`
	MambaExpand  dimension `json:"mamba_expand"`
	Intermediate dimension `json:"intermediate_size"`
	MambaInner   dimension `json:"mamba_d_ssm"`
	MambaHeads   dimension `json:"mamba_num_heads"`
	MambaHeadDim dimension `json:"mamba_head_dim"`

	LinearKeyHeads   dimension `json:"linear_num_key_heads"`
	LinearValueHeads dimension `json:"linear_num_value_heads"`
	LinearKeyDim     dimension `json:"linear_key_head_dim"`
	LinearValueDim   dimension `json:"linear_value_head_dim"`
	LinearKernel     dimension `json:"linear_conv_kernel_dim"`

	ShortKernel dimension `json:"conv_L_cache"`

	SSMCacheDType string `json:"mamba_ssm_cache_dtype"`
	SSMDType      string `json:"mamba_ssm_dtype"`
}

func (c *config) state() state {
	if c.family.state == nil {
		c.fail("recurrent layers are not known in the architecture %q", c.ModelType)
		return state{}
	}
	return c.family.state(c)
}

func (c *config) mamba(inner, groups float64) state {
	size := c.need("the state size", cmp.Or(c.MambaStateSize, c.SSMStateSize, c.StateSize))
	return mambaState(inner, size, groups, c.need("conv_kernel", cmp.Or(c.MambaKernel, c.Kernel)))
}

func (c *config) expanded() float64 {
	return c.need("hidden_size", c.Hidden) * c.need("expand", cmp.Or(c.MambaExpand, c.Expand))
}

func (c *config) groups() float64 { return c.need("n_groups", cmp.Or(c.MambaGroups, c.Groups)) }

// mamba1State prefers intermediate_size: Falcon Mamba's file has an expand that does not fit its weights.
func mamba1State(c *config) state {
	if c.Intermediate != 0 {
		return c.mamba(c.need("intermediate_size", c.Intermediate), 0)
	}
	return jambaState(c)
}

func jambaState(c *config) state { return c.mamba(c.expanded(), 0) }

func mamba2State(c *config) state {
	if c.MambaInner != 0 {
		return c.mamba(c.need("mamba_d_ssm", c.MambaInner), c.groups())
	}
	return c.mamba(c.expanded(), c.groups())
}

func nemotronState(c *config) state {
	return c.mamba(c.need("mamba_num_heads", c.MambaHeads)*c.need("mamba_head_dim", c.MambaHeadDim), c.groups())
}

func deltaNetState(c *config) state {
	return mambaState(
		c.need("linear_num_value_heads", c.LinearValueHeads)*c.need("linear_value_head_dim", c.LinearValueDim),
		c.need("linear_key_head_dim", c.LinearKeyDim),
		c.need("linear_num_key_heads", c.LinearKeyHeads),
		c.need("linear_conv_kernel_dim", c.LinearKernel))
}

func shortConvState(c *config) state {
	return state{conv: c.need("hidden_size", c.Hidden) * (c.need("conv_L_cache", c.ShortKernel) - 1)}
}
