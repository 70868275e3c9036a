package snapshot

// ImageState is what a registry has proved about an image.
type ImageState int

// The states.
const (
	// ImageUnknown proves nothing: the registry was not asked, did not answer, or may answer a node differently.
	ImageUnknown ImageState = iota
	ImageFound
	// ImageAbsent means that the repository can be read, and lacks the tag or digest.
	ImageAbsent
	// ImageRefused means that the registry has refused each of the Pod's credentials for it.
	ImageRefused
)

// Image is what is known of a container image. Each text in it is well formed, and so safe to print.
type Image struct {
	State ImageState
	// Mirror is the host that was asked in place of the image's own, or "".
	Mirror string
	// NearestTag is the repository's tag that is most like an absent one, or "".
	NearestTag string
	// Platforms are those that the image is built for. It is empty if they are not known, or if the image may run on any.
	Platforms []Platform
	// Config is nil if it could not be read.
	Config *ImageConfig
}

// Platform is an operating system and a CPU architecture, as Go and Kubernetes spell them.
type Platform struct{ OS, Architecture string }

func (p Platform) String() string { return p.OS + "/" + p.Architecture }

// Runs reports whether a node of this platform runs an image that is built for another. Like containerd, it takes a 64-bit node
// to run the 32-bit images of its family.
func (p Platform) Runs(image Platform) bool {
	narrower := p.Architecture == "amd64" && image.Architecture == "386" || p.Architecture == "arm64" && image.Architecture == "arm"
	return p.OS == image.OS && (p.Architecture == image.Architecture || narrower)
}

// ImageConfig is the part of an image's configuration that decides whether a container can start.
type ImageConfig struct {
	User ImageUser
	// HasCommand is true if the image has an entrypoint or a command.
	HasCommand bool
}

// ImageUser says what the kubelet can tell of an image's user.
type ImageUser int

// The kinds of user.
const (
	RootUser ImageUser = iota
	// NamedUser is a user that is given by a name, which may be another name for root.
	NamedUser
	NonRootUser
)
