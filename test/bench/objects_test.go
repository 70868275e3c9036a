//go:build bench

package bench

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-gate/sluice/test/harness"
)

// These objects are as large as a chart's and a cloud's. The API server adds its defaults and managedFields.

func chartLabels(app string) map[string]string {
	return map[string]string{
		"app.kubernetes.io/name": app, "app.kubernetes.io/instance": app + "-production", "app.kubernetes.io/version": "1.42.0",
		"app.kubernetes.io/managed-by": "Helm", "helm.sh/chart": "service-3.1.4",
	}
}

func amounts(cpu, memory string) corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu), corev1.ResourceMemory: resource.MustParse(memory)}
}

func configMap(i int) *corev1.ConfigMap {
	return &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("conf-", i), Labels: chartLabels(fmt.Sprint("app-", i))},
		Data:       map[string]string{"app.conf": strings.Repeat(fmt.Sprintf("%08d", i), 512)},
	}
}

// podTemplate needs the ConfigMaps conf-0 to conf-2.
func podTemplate(app string) corev1.PodTemplateSpec {
	conf := func(i int) corev1.LocalObjectReference {
		return corev1.LocalObjectReference{Name: fmt.Sprint("conf-", i)}
	}
	key := &corev1.ConfigMapKeySelector{LocalObjectReference: conf(2), Key: "app.conf"}
	env := []corev1.EnvVar{
		{Name: "CONF", ValueFrom: &corev1.EnvVarSource{ConfigMapKeyRef: key}},
		{Name: "POD_NAME", ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.name"}}},
	}
	for i := range 6 {
		env = append(env, corev1.EnvVar{Name: fmt.Sprint("UPSTREAM_", i), Value: fmt.Sprintf("http://%s-%d.example.svc:8080", app, i)})
	}
	return corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: chartLabels(app), Annotations: map[string]string{"checksum/config": strings.Repeat("5e", 32)}},
		Spec: corev1.PodSpec{
			Containers: []corev1.Container{{
				Name: "app", Image: "registry.example.com/team/" + app + ":1.42.0", Env: env,
				Ports:          []corev1.ContainerPort{{Name: "http", ContainerPort: 8080}},
				Resources:      corev1.ResourceRequirements{Requests: amounts("100m", "128Mi"), Limits: amounts("1", "256Mi")},
				ReadinessProbe: &corev1.Probe{ProbeHandler: corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Port: intstr.FromString("http")}}},
				VolumeMounts: []corev1.VolumeMount{
					{Name: "conf", MountPath: "/etc/app"}, {Name: "extra", MountPath: "/etc/extra.conf", SubPath: "app.conf"},
					{Name: "tmp", MountPath: "/tmp"},
				},
			}},
			Volumes: []corev1.Volume{
				{Name: "conf", VolumeSource: corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: conf(0)}}},
				{Name: "extra", VolumeSource: corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: conf(1)}}},
				{Name: "tmp", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}},
			},
		},
	}
}

func deployment(app string) *appsv1.Deployment {
	return &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Name: app, Labels: chartLabels(app), Annotations: map[string]string{
			"meta.helm.sh/release-name": app + "-production", "meta.helm.sh/release-namespace": "production",
		}},
		Spec: appsv1.DeploymentSpec{
			Replicas: new(int32(3)), Template: podTemplate(app),
			Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app.kubernetes.io/name": app}},
		},
	}
}

func controlledBy(kind string, owner client.Object) []metav1.OwnerReference {
	return []metav1.OwnerReference{*metav1.NewControllerRef(owner, appsv1.SchemeGroupVersion.WithKind(kind))}
}

// createDeployment creates one that is rolled out, with three ReplicaSets. It returns the latest, which alone has replicas.
func createDeployment(
	ctx context.Context, c client.Client, app string, changes ...func(*corev1.PodTemplateSpec),
) (set *appsv1.ReplicaSet, err error) {
	d := deployment(app)
	for _, change := range changes {
		change(&d.Spec.Template)
	}
	written := d.Spec.Template.DeepCopy()
	if err := c.Create(ctx, d); err != nil {
		return nil, err
	}
	d.Status = appsv1.DeploymentStatus{
		ObservedGeneration: 1, Replicas: 3, UpdatedReplicas: 3, ReadyReplicas: 3, AvailableReplicas: 3,
		Conditions: []appsv1.DeploymentCondition{
			{Type: appsv1.DeploymentAvailable, Status: corev1.ConditionTrue, Reason: "MinimumReplicasAvailable"},
			{Type: appsv1.DeploymentProgressing, Status: corev1.ConditionTrue, Reason: "NewReplicaSetAvailable"},
		},
	}
	err = c.Status().Update(ctx, d)
	for revision := range 3 {
		hash, template := fmt.Sprint("7d4b9c8f", revision), *written.DeepCopy()
		template.Labels[appsv1.DefaultDeploymentUniqueLabelKey] = hash
		set = &appsv1.ReplicaSet{
			ObjectMeta: metav1.ObjectMeta{
				Name: app + "-" + hash, Labels: template.Labels, Annotations: d.Annotations, OwnerReferences: controlledBy("Deployment", d),
			},
			Spec: appsv1.ReplicaSetSpec{
				Replicas: new(int32(revision / 2 * 3)), Selector: &metav1.LabelSelector{MatchLabels: template.Labels}, Template: template,
			},
		}
		err = errors.Join(err, c.Create(ctx, set))
	}
	return set, err
}

func podOf(set *appsv1.ReplicaSet, i int) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: *set.Spec.Template.ObjectMeta.DeepCopy(), Spec: *set.Spec.Template.Spec.DeepCopy()}
	pod.Name, pod.OwnerReferences = fmt.Sprint(set.Name, "-", i), controlledBy("ReplicaSet", set)
	return pod
}

// createRunningPod creates a Pod of a ReplicaSet, and gives it the status that a kubelet would.
func createRunningPod(ctx context.Context, c client.Client, set *appsv1.ReplicaSet, i int) error {
	pod, now := podOf(set, i), metav1.Now()
	pod.Spec.NodeName = fmt.Sprint("node-", i/30)
	if err := c.Create(ctx, pod); err != nil {
		return err
	}
	pod.Status.Phase, pod.Status.StartTime, pod.Status.HostIP, pod.Status.PodIP = corev1.PodRunning, &now, "192.0.2.1", "192.0.2.2"
	for _, condition := range []corev1.PodConditionType{
		corev1.PodReadyToStartContainers, corev1.PodInitialized, corev1.PodReady, corev1.ContainersReady, corev1.PodScheduled,
	} {
		pod.Status.Conditions = append(pod.Status.Conditions,
			corev1.PodCondition{Type: condition, Status: corev1.ConditionTrue, LastTransitionTime: now})
	}
	image, digest := pod.Spec.Containers[0].Image, fmt.Sprintf("%064x", i)
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{{
		Name: "app", Ready: true, Started: new(true), Image: image, ImageID: image + "@sha256:" + digest, ContainerID: "containerd://" + digest,
		State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: now}},
	}}
	return c.Status().Update(ctx, pod, client.FieldOwner("kubelet"))
}

func node(i int) *corev1.Node {
	name, zone := fmt.Sprint("node-", i), fmt.Sprint("region-1-", i%3)
	size := amounts("16", "64Gi")
	size[corev1.ResourcePods], size[corev1.ResourceEphemeralStorage] = resource.MustParse("110"), resource.MustParse("200Gi")
	size["hugepages-1Gi"], size["hugepages-2Mi"] = resource.Quantity{}, resource.Quantity{}
	n := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{
			corev1.LabelHostname: name, corev1.LabelOSStable: "linux", corev1.LabelArchStable: "amd64", "beta.kubernetes.io/os": "linux",
			"beta.kubernetes.io/arch": "amd64", corev1.LabelTopologyZone: zone, corev1.LabelTopologyRegion: "region-1",
			corev1.LabelFailureDomainBetaZone: zone, corev1.LabelFailureDomainBetaRegion: "region-1", corev1.LabelInstanceType: "general-16",
			corev1.LabelInstanceTypeStable: "general-16", "cloud.example.com/pool": "general", "cloud.example.com/capacity": "on-demand",
		}},
		Spec: corev1.NodeSpec{ProviderID: "example://" + zone + "/" + name},
		Status: corev1.NodeStatus{
			Capacity: size, Allocatable: size, Addresses: []corev1.NodeAddress{{Type: corev1.NodeHostName, Address: name}},
			NodeInfo: corev1.NodeSystemInfo{
				ContainerRuntimeVersion: "containerd://2.1.4", KubeletVersion: "v1.34.1", OperatingSystem: "linux", Architecture: "amd64",
			},
			Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "KubeletReady"}},
		},
	}
	for image := range 50 { // That is the most that a kubelet reports.
		n.Status.Images = append(n.Status.Images, corev1.ContainerImage{
			Names: []string{fmt.Sprintf("images.example.com/team/app-%d@sha256:%064x", image, image),
				fmt.Sprintf("images.example.com/team/app-%d:1.42.0", image)},
			SizeBytes: 1 << 27,
		})
	}
	return n
}

func createConfigMaps(b *testing.B, ns *harness.Namespace, from, to int) {
	b.Helper()
	inParallel(b, from, to, func(i int) error { return ns.Client.Create(b.Context(), configMap(i)) })
}
