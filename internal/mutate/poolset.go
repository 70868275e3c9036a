package mutate

// poolSetDefaults are the defaults that apply to PoolSet alone.
func poolSetDefaults(Request) Patch { return nil }
