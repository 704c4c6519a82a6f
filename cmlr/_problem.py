"""A fit from end to end: summarise the rows, choose units, minimise, and convert back."""

import numpy as np

from ._data.checks import class_weights
from ._data.units import Units
from ._objective.objective import Objective, Shape
from ._objective.reducer import InMemory
from ._objective.sums import Summarise
from ._penalties.ridge import Ridge as Penalty
from ._solvers.lbfgs import Lbfgs
from ._solvers.descent import Budget
from ._solvers.descent import Descent
from ._objective.workers import working
from ._data.checks import as_batch
from ._data.design import as_design
from ._data.matrices import as_matrix

def quick(X,y,C=1.0,tol=1e-6,n_jobs=None):
    batch, classes = as_batch(as_design(as_matrix(X)), y)
    K=len(classes)
    with working(n_jobs) as workers:
        r=InMemory(batch,workers)
        s=r.reduce(Summarise(K))
        r,s=r.compacted(s)
        total=s.class_totals.sum(); lam=1/(C*total)
        lo,hi,count=s.columns
        shift=np.where(count==s.n_rows,s.typical,0) if s.any_sparse else s.typical
        spread=np.hypot(np.maximum(np.maximum(hi-shift,shift-lo),0),np.sqrt(lam))
        scale=np.ldexp(1.0,-np.frexp(spread)[1])
        units=Units(shift,scale,np.full(K,1/total),np.ones(K,bool),True)
        M=1 if K==2 else K
        shape=Shape(s.n_rows,len(scale),s.n_stored/s.n_rows,s.any_sparse,K,M,True)
        obj=Objective(r.in_units(units,s),shape,Penalty(np.append(lam*scale**2,0),np.zeros(len(scale),bool)),workers)
        start=np.zeros((shape.order,M)); lp=np.log(s.class_totals); start[-1]=lp-lp.mean() if M==K else lp[1]-lp[0]
        h=[];d=Descent(obj,start,Lbfgs(workers),Budget(lambda:len(h)>3000,lambda *a:h.append(0),np.random.default_rng(0).random))
        stop=d.run(tol); d.n_iter=len(h)
        return *units.to_user(d.point.theta,M,np.float64),stop,d
