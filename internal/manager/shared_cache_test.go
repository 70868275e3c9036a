package manager

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/source"
)

type oneInformer struct {
	cache.Cache
	informer cache.Informer
}

func (c oneInformer) GetInformer(context.Context, client.Object, ...cache.InformerGetOption) (cache.Informer, error) {
	return c.informer, nil
}

type countingInformer struct {
	toolscache.SharedIndexInformer
	handlers atomic.Int32
}

func (i *countingInformer) AddEventHandlerWithOptions(
	h toolscache.ResourceEventHandler, o toolscache.HandlerOptions,
) (toolscache.ResourceEventHandlerRegistration, error) {
	defer i.handlers.Add(1)
	return i.SharedIndexInformer.AddEventHandlerWithOptions(h, o)
}

func (i *countingInformer) RemoveEventHandler(r toolscache.ResourceEventHandlerRegistration) error {
	defer i.handlers.Add(-1)
	return i.SharedIndexInformer.RemoveEventHandler(r)
}

func TestAStoppedManagerLeavesNoEventHandler(t *testing.T) {
	informer := &countingInformer{SharedIndexInformer: toolscache.NewSharedIndexInformer(&toolscache.ListWatch{}, &corev1.Pod{}, 0, nil)}
	shared := &sharedCache{Cache: oneInformer{informer: informer}}
	queue := workqueue.NewTypedRateLimitingQueue(workqueue.DefaultTypedControllerRateLimiter[ctrl.Request]())
	defer queue.ShutDown()
	if err := source.Kind[client.Object](shared, &corev1.Pod{}, &handler.EnqueueRequestForObject{}).Start(t.Context(), queue); err != nil {
		t.Fatal(err)
	}
	err := wait.PollUntilContextTimeout(t.Context(), time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
		shared.mu.Lock()
		defer shared.mu.Unlock()
		return len(shared.removals) == 1, nil
	})
	if err := errors.Join(err, shared.removeHandlers()); err != nil || informer.handlers.Load() != 0 {
		t.Errorf("%d handlers are left: %v", informer.handlers.Load(), err)
	}
}

func (oneInformer) WaitForCacheSync(context.Context) bool { return true }
